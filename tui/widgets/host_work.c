/* Work that views hand to threads, so that the screen never waits. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "tui/widgets/host_internal.h"

#define SPINNER_MS 100
#define BAR_WIDTH 20

struct work {
    struct view *view;
    char *label;
    void (*run)(struct work *work, void *data);
    void (*done)(struct view *view, void *data);
    void *data;
    int wake_fd;
    pthread_t thread;
    bool threaded;
    atomic_bool finished, cancelled;
    atomic_size_t progress, total;
    struct work *prev, *next;
};

static struct work *labelled_work(const struct host *host)
{
    for (struct work *work = host->works; work; work = work->next)
        if (work->label)
            return work;
    return NULL;
}

bool host_is_working(const struct host *host)
{
    return labelled_work(host) != NULL;
}

bool view_has_work(const struct view *view)
{
    const struct work *work = view->host->works;
    while (work && work->view != view)
        work = work->next;
    return work != NULL;
}

static void spin(void *data)
{
    struct host *host = data;
    host->spinner_step++;
    host->dirty = true;
    timer_start(&host->spinner, host->loop, SPINNER_MS, spin, host);
}

static void *work_main(void *data)
{
    struct work *work = data;
    work->run(work, work->data);
    work->finished = true;
    eventfd_write(work->wake_fd, 1);
    return NULL;
}

void host_work(struct view *view, const char *label, void (*run)(struct work *work, void *data),
               void (*done)(struct view *view, void *data), void *data)
{
    struct host *host = view->host;
    struct work *work = xcalloc(1, sizeof *work);
    *work = (struct work){ view, xstrdup(label), run, done, data, host->wake_fd };
    DL_APPEND(host->works, work);
    if (label && !timer_pending(&host->spinner))
        spin(host);

    /* Signals from outside are the main thread's; a fault must still reach its handler. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
    for (size_t i = 0; i < ARRAY_LEN(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    work->threaded = pthread_create(&work->thread, NULL, work_main, work) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!work->threaded)
        work_main(work);
}

void work_progress(struct work *work, size_t finished, size_t total)
{
    work->progress = finished;
    work->total = total;
}

bool work_cancelled(const struct work *work)
{
    return work->cancelled;
}

static void complete(struct host *host, struct work *work)
{
    if (work->threaded)
        pthread_join(work->thread, NULL);
    DL_DELETE(host->works, work);
    if (!labelled_work(host))
        timer_stop(&host->spinner);
    host->dirty = true;
    work->done(work->view, work->data);
    free(work->label);
    free(work);
}

/* Both loops start over after each `done`, which may add or remove work. */
void host_finish_work(struct host *host)
{
    for (struct work *work = host->works; work;) {
        if (work->finished) {
            complete(host, work);
            work = host->works;
        } else {
            work = work->next;
        }
    }
}

void host_abandon_work(struct host *host, const struct view *view)
{
    for (;;) {
        struct work *last = NULL;
        for (struct work *work = host->works; work; work = work->next) {
            if (work->view == view) {
                work->cancelled = true;
                last = work;
            }
        }
        if (!last)
            return;
        complete(host, last);
    }
}

bool host_cancel_work(struct host *host)
{
    struct work *work = labelled_work(host);
    return work && !atomic_exchange(&work->cancelled, true);
}

bool host_draw_work(const struct host *host, struct canvas *row)
{
    static const char *const frames[] = { "◐", "◓", "◑", "◒" };
    const struct work *work = labelled_work(host);
    if (!work)
        return false;
    size_t progress = work->progress, total = work->total;
    int x = canvas_text(row, 1, 0, ROLE_ACCENT, frames[host->spinner_step % ARRAY_LEN(frames)]);
    x = canvas_printf(row, x + 1, 0, ROLE_BAR, "%s…  ", work->label);
    if (total) {
        int filled = (int)((double)MIN(progress, total) / (double)total * BAR_WIDTH);
        for (int i = 0; i < BAR_WIDTH; i++)
            x = canvas_text(row, x, 0, i < filled ? ROLE_ACCENT : ROLE_BORDER, "━");
        x = canvas_printf(row, x, 0, ROLE_BAR, " %zu of %zu  ", progress, total);
    }
    if (work->cancelled)
        canvas_text(row, x, 0, ROLE_WARNING, "cancelling");
    else
        canvas_text(row, canvas_text(row, x, 0, ROLE_KEY, "Esc"), 0, ROLE_BAR, " cancel");
    return true;
}
