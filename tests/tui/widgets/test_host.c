#include "tests/support/fixture.h"

#include "engine/base/buf.h"
#include "engine/base/mem.h"
#include "tests/support/screen_rig.h"

enum {
    ACT_ASK,
    ACT_MENU,
    ACT_LINE,
    ACT_WORK,
};

static const struct binding bindings[] = {
    { "a", ACT_ASK, "ask", "Ask a question", "ask" },
    { "m F2", ACT_MENU, "menu", "Open a menu", "menu" },
    { "/", ACT_LINE, "line", "Read a line", NULL },
    { "w", ACT_WORK, "work", "Work until cancelled", NULL },
};
static const struct key_table keys = KEY_TABLE("probe", "Probe", bindings);

/* Shows what the host has told it. */
struct probe {
    struct view base;
    struct buf heard;
};

static struct buf *heard(struct view *view)
{
    return &((struct probe *)view)->heard;
}

static void on_number(struct view *view, int number)
{
    buf_printf(heard(view), "[%d]", number);
}

static void on_line(struct view *view, enum line_event event, const char *text)
{
    if (event != LINE_EDITED)
        buf_printf(heard(view), "[%s %s]", event == LINE_ACCEPTED ? "took" : "dropped", text);
}

static void work_until_cancelled(struct work *work, void *data)
{
    (void)data;
    while (!work_cancelled(work))
        usleep(1000);
}

static void on_work_done(struct view *view, void *data)
{
    buf_add_str(heard(view), data);
}

static void probe_act(struct view *view, int action)
{
    static const struct choice choices[] = { { 'x', "First" }, { 'z', "Second" } };
    if (action == ACT_ASK)
        host_confirm(view, "Sure?", "It cannot be undone.", on_number, 7);
    else if (action == ACT_MENU)
        host_choose(view, "Pick", NULL, choices, ARRAY_LEN(choices), on_number);
    else if (action == ACT_LINE)
        host_read_line(view, "Path:", "src/old", on_line);
    else
        host_work(view, "Working", work_until_cancelled, on_work_done, "[cancelled]");
}

static void probe_draw(const struct view *view, struct canvas *canvas)
{
    canvas_printf(canvas, 0, 0, ROLE_TEXT, "<%s>", buf_str(&((const struct probe *)view)->heard));
}

static void probe_destroy(struct view *view)
{
    buf_clear(heard(view));
    free(view);
}

static int setup(void **state)
{
    static const struct view_ops ops = {
        .keys = &keys, .act = probe_act, .draw = probe_draw, .destroy = probe_destroy
    };
    struct screen_rig *rig = *state = xmalloc(sizeof *rig);
    struct probe *probe = xcalloc(1, sizeof *probe);
    screen_rig_init(rig, 40, 9);
    view_init(&probe->base, &ops, rig->host);
    screen_rig_show(rig, &probe->base);
    return 0;
}

static int teardown(void **state)
{
    screen_rig_clear(*state);
    free(*state);
    return 0;
}

static void only_its_own_key_confirms_a_question(void **state)
{
    screen_rig_keys(*state, "a Enter");
    screen_rig_type(*state, "\033[200~y\033[201~");
    screen_rig_expect(*state, "<>\n"
                              "  ╭─ Sure? ──────────────────────────╮\n"
                              "  │  It cannot be undone.            │\n"
                              "  │                                  │\n"
                              "  │  y  Yes                          │\n"
                              "  │  n  No                           │\n"
                              "  ╰──────────────────────────────────╯\n"
                              "\n"
                              " y yes  n no\n");
    screen_rig_keys(*state, "n a Esc a y");
    screen_rig_shows(*state, "<[7]>");
}

static void a_menu_takes_keys_the_cursor_and_clicks(void **state)
{
    screen_rig_keys(*state, "m z F2 Enter m j Enter m Esc m");
    screen_rig_mouse(*state, MOUSE_PRESS, 10, 3);
    screen_rig_shows(*state, "<[1][0][1][0]>");
}

static void a_line_is_edited_as_in_a_shell(void **state)
{
    screen_rig_keys(*state, "/ Ctrl-w 日 b Left Backspace a Home ~");
    screen_rig_shows(*state, " Path: ~src/ab\n");
    screen_rig_type(*state, "\033[200~x\ny\n\033[201~\r");
    screen_rig_keys(*state, "/ Esc");
    screen_rig_shows(*state, "<[took ~x ysrc/ab][dropped src/old]>");
}

static void hints_and_help_follow_a_rebinding(void **state)
{
    struct screen_rig *rig = *state;
    screen_rig_shows(rig, " a ask  m menu                   ? help\n");
    struct keymap *keymap = (struct keymap *)host_keymap(rig->host);
    assert_int_equal(keymap_bind(keymap, &keys, &bindings[ACT_ASK], "m Ctrl-x", NULL), 0);
    screen_rig_shows(rig, " m ask  F2 menu");
    screen_rig_keys(rig, "a ?");
    screen_rig_shows(rig, "m Ctrl-x  Ask a question");
    screen_rig_keys(rig, "?");
    screen_rig_mouse(rig, MOUSE_PRESS, 3, 8);
    screen_rig_shows(rig, "Sure?");
}

static void escape_cancels_work_and_ctrl_c_leaves(void **state)
{
    struct screen_rig *rig = *state;
    screen_rig_type(rig, "w\033");
    screen_rig_shows(rig, "<[cancelled]>");
    assert_false(rig->view->closed);
    screen_rig_keys(rig, "Ctrl-c");
    assert_true(rig->view->closed);
}

static void a_long_message_grows_upwards_until_the_next_key(void **state)
{
    struct screen_rig *rig = *state;
    host_message(rig->host, ROLE_ERROR, "cannot read '\033]0;x\a'\nTry another name.");
    screen_rig_shows(rig, " cannot read '^[]0;x^G'\n Try another name.\n");
    screen_rig_keys(rig, "x");
    screen_rig_lacks(rig, "cannot read");
}

static void dialogs_survive_any_size(void **state)
{
    static const char *const openers[] = { "a", "m", "?", "/" };
    for (size_t i = 0; i < ARRAY_LEN(openers); i++) {
        screen_rig_keys(*state, openers[i]);
        for (int size = 0; size < 144; size++) {
            screen_rig_resize(*state, size / 12, size % 12);
            screen_rig_keys(*state, "Down PgDn Up");
        }
        screen_rig_resize(*state, 40, 9);
        screen_rig_keys(*state, "Esc");
        screen_rig_shows(*state, "? help");
    }
}

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(only_its_own_key_confirms_a_question),
        HOST_TEST(a_menu_takes_keys_the_cursor_and_clicks),
        HOST_TEST(a_line_is_edited_as_in_a_shell),
        HOST_TEST(hints_and_help_follow_a_rebinding),
        HOST_TEST(escape_cancels_work_and_ctrl_c_leaves),
        HOST_TEST(a_long_message_grows_upwards_until_the_next_key),
        HOST_TEST(dialogs_survive_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
