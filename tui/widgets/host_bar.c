/* The bottom row: a line being typed, work in progress, a message, or else the key hints. */
#include "engine/base/mem.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/host_internal.h"

#define HINT_GAP 2
#define MESSAGE_MAX_ROWS 6

static int draw_pair(struct canvas *row, int x, const char *key, const char *words)
{
    return canvas_text(row, canvas_text(row, x, 0, ROLE_KEY, key) + 1, 0, ROLE_BAR, words);
}

static int pair_width(const char *key, const char *words)
{
    return canvas_measure(key, strlen(key)) + 1 + canvas_measure(words, strlen(words));
}

/* Returns the column for the next hint. One that does not fit before `limit` is left out. */
static int add_hint(struct host *host, struct canvas *row, int x, int limit, uint32_t prefix,
                    uint32_t key, const char *words)
{
    char name[KEY_NAME_MAX];
    if (!key || host->hint_count == HINTS_MAX || x + pair_width(key_name(key, name), words) > limit)
        return x;
    int end = draw_pair(row, x, name, words);
    host->hints[host->hint_count++] = (struct hint){ x, end, prefix, key };
    return end + HINT_GAP;
}

static bool hinted_already(const struct host *host, uint32_t prefix, uint32_t key)
{
    for (size_t i = 0; i < host->hint_count; i++)
        if (host->hints[i].key == key && host->hints[i].prefix == prefix)
            return true;
    return false;
}

/* The row shows the layers that are reached as the first one is. */
static void draw_hints(struct host *host, struct canvas *row)
{
    struct key_layer layers[KEY_LAYERS_MAX];
    size_t count = host_layers(host, layers);
    const struct keymap *keymap = host_keymap(host);
    char name[KEY_NAME_MAX];
    int x = 1, limit = row->width - 1;
    uint32_t prefix = count ? layers[0].prefix : K_NONE;
    if (prefix)
        x = draw_pair(row, x, key_name(prefix, name), "then") + HINT_GAP;
    if (count && layers[count - 1].table == &general_keys && layers[count - 1].prefix == prefix) {
        uint32_t help = keymap_key(keymap, &general_keys, GENERAL_HELP);
        int start = limit - pair_width(key_name(help, name), "help");
        if (start >= x && add_hint(host, row, start, limit, prefix, help, "help") > start)
            limit = start - HINT_GAP;
    }
    for (size_t i = 0; i < count && layers[i].prefix == prefix; i++) {
        const struct view *view = layers[i].view;
        for (size_t j = 0; j < layers[i].table->count; j++) {
            const struct binding *binding = &layers[i].table->bindings[j];
            uint32_t keys[KEYMAP_MAX_KEYS];
            if (!binding->hint || layers[i].unhinted ||
                (view && view->ops->offers && !view->ops->offers(view, binding->action)))
                continue;
            if (keymap_keys(keymap, layers[i].table, binding, keys) &&
                !hinted_already(host, prefix, keys[0]))
                x = add_hint(host, row, x, limit, prefix, keys[0], binding->hint);
        }
    }
}

/* A long message grows upwards, over the view. */
static void draw_message(const struct host *host, struct canvas *canvas)
{
    int rows = MIN(MAX(canvas_wrap_rows(host->message, canvas->width - 2), 1), MESSAGE_MAX_ROWS);
    struct rect area = { 0, canvas->height - rows, canvas->width, rows };
    canvas_erase(canvas, area);
    canvas_fill(canvas, area, canvas_role(canvas, ROLE_BAR));
    struct canvas text = canvas_sub(canvas, (struct rect){ 1, area.y, area.width - 2, rows });
    canvas_wrap(&text, 0, host->message_role, host->message);
}

static void draw_line(const struct host *host, struct canvas *row)
{
    const char *label = host->line.label;
    int x = canvas_fit(row, 1, 0, row->width / 2, ROLE_KEY, label);
    x += strlen(label) > 1 && !str_ends(label, " ");
    struct canvas field = canvas_sub(row, (struct rect){ x, 0, row->width - x - 1, 1 });
    line_edit_draw(&host->line.edit, &field, true);
}

void host_draw_bar(struct host *host, struct canvas *canvas)
{
    struct rect rect = { 0, canvas->height - 1, canvas->width, 1 };
    struct canvas row = canvas_sub(canvas, rect);
    canvas_fill(canvas, rect, canvas_role(canvas, ROLE_BAR));
    host->hint_count = 0;
    if (host->dialog.open) {
        int x = 1;
        for (const char *const *hint = dialog_hints(host->dialog.open); *hint; hint += 2)
            x = draw_pair(&row, x, hint[0], hint[1]) + HINT_GAP;
    } else if (host->line.owner) {
        draw_line(host, &row);
    } else if (host_draw_work(host, &row)) {
        return;
    } else if (host->message) {
        draw_message(host, canvas);
    } else {
        draw_hints(host, &row);
    }
}
