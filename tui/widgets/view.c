#include "tui/widgets/view.h"

#include "engine/base/mem.h"
#include "tui/widgets/host_internal.h"

void view_init(struct view *view, const struct view_ops *ops, struct host *host)
{
    *view = (struct view){ .ops = ops, .host = host };
}

void view_free(struct view *view)
{
    if (!view)
        return;
    view->closed = true;
    host_abandon_work(view->host, view);
    timer_stop(&view->timer);
    host_forget(view->host, view);
    view->ops->destroy(view);
}

void view_close(struct view *view)
{
    view->closed = true;
    host_redraw(view->host);
}

static void on_timer(void *data)
{
    struct view *view = data;
    host_redraw(view->host);
    if (view->ops->tick)
        view->ops->tick(view);
}

void view_set_timer(struct view *view, int delay_ms)
{
    if (delay_ms < 0)
        timer_stop(&view->timer);
    else
        timer_start(&view->timer, host_loop(view->host), delay_ms, on_timer, view);
}

void view_resize(struct view *view, int width, int height)
{
    width = MAX(width, 1);
    height = MAX(height, 1);
    if (view->width == width && view->height == height)
        return;
    view->width = width;
    view->height = height;
    if (view->ops->resize)
        view->ops->resize(view);
}

void view_prepare(struct view *view)
{
    if (view && view->ops->prepare)
        view->ops->prepare(view);
}

bool view_input(struct view *view, const struct input *input)
{
    const struct view_ops *ops = view->ops;
    if (input->kind == INPUT_MOUSE) {
        if (ops->mouse)
            ops->mouse(view, &input->mouse);
        return ops->mouse != NULL;
    }
    if (ops->input && ops->input(view, input))
        return true;
    if (input->kind != INPUT_KEY || !ops->act)
        return false;
    const struct binding *binding = keymap_find(host_keymap(view->host), ops->keys, input->key);
    if (binding)
        ops->act(view, binding->action);
    return binding != NULL;
}
