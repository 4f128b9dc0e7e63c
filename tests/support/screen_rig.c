#include "tests/support/screen_rig.h"

#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tests/support/fixture.h"
#include "tui/widgets/host_internal.h"

#define DEADLINE_MS 30000

static bool remember_note(void *data, const char *text)
{
    struct screen_rig *rig = data;
    free(rig->sent_to_agent);
    rig->sent_to_agent = xstrdup(text);
    return true;
}

char *surface_text(const struct surface *surface)
{
    struct buf text = { 0 };
    for (int y = 0; y < surface->height; y++) {
        for (int x = 0; x < surface->width; x++) {
            const struct cell *cell = &surface->cells[y * surface->width + x];
            for (size_t i = 0; cell->width && i < CELL_CHARS && cell->chars[i]; i++)
                buf_commit(&text, utf8_encode(cell->chars[i], buf_reserve(&text, 4)));
        }
        while (text.len && text.data[text.len - 1] == ' ')
            buf_truncate(&text, text.len - 1);
        buf_add_char(&text, '\n');
    }
    return buf_take(&text);
}

void screen_rig_init(struct screen_rig *rig, int width, int height)
{
    *rig = (struct screen_rig){ .host = host_new_headless() };
    assert_non_null(rig->host);
    host_set_agent(rig->host, remember_note, rig);
    host_resize(rig->host, width, height);
}

static void settle(struct screen_rig *rig)
{
    int64_t deadline = clock_monotonic_ms() + DEADLINE_MS;
    while (rig->host->works) {
        assert_true(clock_monotonic_ms() < deadline);
        loop_once(rig->host->loop, 1000);
    }
    host_compose(rig->host);
}

void screen_rig_show(struct screen_rig *rig, struct view *view)
{
    assert_non_null(view);
    rig->view = rig->host->view = view;
    screen_rig_resize(rig, rig->host->surface.width, rig->host->surface.height);
}

void screen_rig_clear(struct screen_rig *rig)
{
    view_free(rig->view);
    host_free(rig->host);
    free(rig->text);
    free(rig->sent_to_agent);
    *rig = (struct screen_rig){ 0 };
}

void screen_rig_type(struct screen_rig *rig, const char *bytes)
{
    decoder_feed(&rig->host->decoder, bytes, strlen(bytes));
    host_drain_input(rig->host, true);
    settle(rig);
}

static void spell_key(struct buf *bytes, uint32_t key)
{
    static const int numbers[] = {
        1, 4, 2, 3, 5, 6, 11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24
    };
    uint32_t code = key & K_CODE_MASK, parameter = 1 + (key >> 24);
    if (key < K_UP)
        buf_commit(bytes, utf8_encode(key, buf_reserve(bytes, 4)));
    else if (code < K_UP)
        buf_printf(bytes, "\033[%u;%uu", code, parameter);
    else if (code <= K_LEFT)
        buf_printf(bytes, "\033[1;%u%c", parameter, (int)('A' + code - K_UP));
    else
        buf_printf(bytes, "\033[%d;%u~", numbers[code - K_HOME], parameter);
}

void screen_rig_keys(struct screen_rig *rig, const char *names)
{
    while (*(names += strspn(names, " "))) {
        size_t length = strcspn(names, " ");
        uint32_t key = key_parse(names, length);
        if (!key)
            fail_msg("'%.*s' is no key", (int)length, names);
        AUTO_BUF struct buf bytes = { 0 };
        spell_key(&bytes, key);
        screen_rig_type(rig, bytes.data);
        names += length;
    }
}

void screen_rig_mouse(struct screen_rig *rig, enum mouse_kind kind, int x, int y)
{
    static const int codes[] = {
        [MOUSE_DRAG] = 32, [MOUSE_MOVE] = 35, [MOUSE_WHEEL_UP] = 64, [MOUSE_WHEEL_DOWN] = 65
    };
    AUTO_FREE char *bytes =
        xasprintf("\033[<%d;%d;%d%c", codes[kind], x + 1, y + 1, kind == MOUSE_RELEASE ? 'm' : 'M');
    screen_rig_type(rig, bytes);
}

void screen_rig_resize(struct screen_rig *rig, int width, int height)
{
    host_resize(rig->host, width, height);
    settle(rig);
}

const char *screen_rig_text(struct screen_rig *rig)
{
    host_compose(rig->host);
    free(rig->text);
    rig->text = surface_text(&rig->host->surface);
    return rig->text;
}

const struct cell *screen_rig_cell(struct screen_rig *rig, int x, int y)
{
    const struct surface *surface = &rig->host->surface;
    host_compose(rig->host);
    assert_true(rect_contains((struct rect){ 0, 0, surface->width, surface->height }, x, y));
    return &surface->cells[y * surface->width + x];
}

struct style screen_rig_role(const struct screen_rig *rig, enum role role)
{
    return rig->host->theme.roles[role];
}

const char *screen_rig_clipboard(const struct screen_rig *rig)
{
    return rig->host->copied ? rig->host->copied : "";
}

static void require(struct screen_rig *rig, bool holds, const char *claim, const char *text)
{
    if (holds)
        return;
    fprintf(stderr, "The screen should %s:\n%s\nIt is:\n%s", claim, text, rig->text);
    fail();
}

void screen_rig_expect(struct screen_rig *rig, const char *whole_screen)
{
    require(rig, str_eq(screen_rig_text(rig), whole_screen), "be", whole_screen);
}

void screen_rig_shows(struct screen_rig *rig, const char *part)
{
    require(rig, strstr(screen_rig_text(rig), part) != NULL, "show", part);
}

void screen_rig_lacks(struct screen_rig *rig, const char *part)
{
    require(rig, strstr(screen_rig_text(rig), part) == NULL, "lack", part);
}

void screen_rig_await(struct screen_rig *rig, const char *part)
{
    int64_t deadline = clock_monotonic_ms() + DEADLINE_MS;
    while (!strstr(screen_rig_text(rig), part) && clock_monotonic_ms() < deadline)
        loop_once(rig->host->loop, 1000);
    screen_rig_shows(rig, part);
}
