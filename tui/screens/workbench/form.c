#include "tui/screens/workbench/form.h"

#include "engine/base/mem.h"
#include "engine/policy/agent.h"
#include "sessions/api/launch.h"
#include "tui/screens/workbench/words.h"
#include "tui/widgets/host.h"
#include "tui/widgets/line_edit.h"

#define LABEL_WIDTH 13
#define FORM_WIDTH 78
#define NOTE_ROWS 4

enum action {
    ACT_START,
    ACT_NEXT,
    ACT_PREVIOUS,
    ACT_CANCEL,
};

static const struct binding bindings[] = {
    { "Enter", ACT_START, "start", "Start the session", "start" },
    { "Tab Down", ACT_NEXT, "next-field", "Go to the next field", "next field" },
    { "Shift-Tab Up", ACT_PREVIOUS, "previous-field", "Go to the previous field", NULL },
    { "Esc Ctrl-c", ACT_CANCEL, "cancel", "Close the form", "cancel" },
};
const struct key_table form_keys = KEY_TABLE("form", "New session", bindings);

enum field_kind {
    FIELD_COMMAND,
    FIELD_TEXT,   /* the value of `flag` */
    FIELD_CHOICE, /* the same; the first choice gives no flag */
    FIELD_LIST,   /* `flag` once for each word */
    FIELD_FLAGS,
};

static const struct field {
    const char *label, *flag;
    enum field_kind kind;
    const char *help;
    const char *choices[6];
} fields[] = {
    { "Command", NULL, FIELD_COMMAND,
      "An agent such as claude or codex, or any command line. "
      "Left empty, it is your shell." },
    { "Project", "project", FIELD_TEXT,
      "The directory to work on. Left empty, it is the git work "
      "tree around the current directory." },
    { "Name", "name", FIELD_TEXT, "Optional. Commands such as 'holdfast diff' take it." },
    { "Mode",
      "mode",
      FIELD_CHOICE,
      "How the project may be changed. cow, the default unless your policy names another, stages "
      "changes for review; ro refuses them; ask prompts; rw lets them straight through.",
      { "default", "cow", "ro", "ask", "rw" } },
    { "Network",
      "net",
      FIELD_CHOICE,
      "ask, the default unless your policy names another, prompts for each new host; none and "
      "loopback keep traffic inside; bridged lets everything out.",
      { "default", "ask", "none", "loopback", "bridged" } },
    { "Hosts", "allow-host", FIELD_LIST, "Reachable without a prompt: example.com *.example.org" },
    { "Read", "ro", FIELD_LIST, "Further paths to show read-only, separated by spaces." },
    { "Stage", "cow", FIELD_LIST, "Further directories whose changes are staged for review." },
    { "Ask to write", "ask", FIELD_LIST, "Further directories where each change prompts." },
    { "Options", NULL, FIELD_FLAGS, "Any options of 'holdfast run': --memory 2G --rw ~/notes" },
};
#define FIELD_COUNT ((int)ARRAY_LEN(fields))

/* Belongs to the worker while `busy`. */
struct attempt {
    struct strv command, names, values;
    struct policy policy;
    struct error err;
    char *session_id;
};

struct form {
    struct view base;
    struct winsize size;
    int current;
    struct line_edit edits[FIELD_COUNT];
    int chosen[FIELD_COUNT];
    bool busy;
    struct attempt attempt;
    char *problem;
};

static void attempt_clear(struct attempt *attempt)
{
    strv_clear(&attempt->command);
    strv_clear(&attempt->names);
    strv_clear(&attempt->values);
    policy_clear(&attempt->policy);
    free(attempt->session_id);
    *attempt = (struct attempt){ 0 };
}

static void add_flag(struct attempt *attempt, const char *name, const char *value)
{
    strv_add(&attempt->names, name);
    strv_add(&attempt->values, value);
}

static int add_typed_flags(struct attempt *attempt, struct strv *words)
{
    for (size_t i = 0; i < words->count; i++) {
        char *name = words->items[i], *value = strchr(name, '=');
        if (value)
            *value++ = '\0';
        const struct setting *setting =
            str_starts(name, "--") ? policy_setting_for_flag(name + 2) : NULL;
        if (!setting)
            return error_say(&attempt->err, EINVAL, "'%s' is no option; see 'holdfast help run'",
                             name);
        if (setting->argument && !value && !(value = words->items[++i]))
            return error_say(&attempt->err, EINVAL, "%s needs a value: %s", name,
                             setting->argument);
        add_flag(attempt, name + 2, value ? value : "");
    }
    return 0;
}

static int read_field(struct form *form, int index)
{
    const struct field *field = &fields[index];
    struct attempt *attempt = &form->attempt;
    const char *text = buf_str(&form->edits[index].text);
    text += strspn(text, " ");
    if (field->kind == FIELD_CHOICE && form->chosen[index])
        add_flag(attempt, field->flag, field->choices[form->chosen[index]]);
    if (field->kind == FIELD_TEXT && *text) {
        AUTO_FREE char *value = xstrdup(text);
        for (size_t end = strlen(value); value[end - 1] == ' '; end--)
            value[end - 1] = '\0';
        add_flag(attempt, field->flag, value);
        return 0;
    }
    AUTO_STRV struct strv words = { 0 };
    int needs_shell = words_split(text, &words);
    if (needs_shell < 0)
        return error_say(&attempt->err, EINVAL, "a quote is left open");
    if (field->kind == FIELD_FLAGS)
        return add_typed_flags(attempt, &words);
    if (field->kind == FIELD_COMMAND && needs_shell)
        strv_add_all(&attempt->command, (char *[]){ "sh", "-c", (char *)text, NULL });
    else if (field->kind == FIELD_COMMAND)
        strv_add_all(&attempt->command, words.items);
    for (size_t i = 0; field->kind == FIELD_LIST && i < words.count; i++)
        add_flag(attempt, field->flag, words.items[i]);
    return 0;
}

static void show_problem(struct form *form)
{
    free(form->problem);
    form->problem = xstrdup(form->attempt.err.message);
}

static void launch(struct work *work, void *data)
{
    struct form *form = data;
    struct attempt *attempt = &form->attempt;
    (void)work;
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    char *shell[] = { form_shell(), NULL };
    struct launch how = { .policy = &attempt->policy,
                          .command = attempt->policy.command.count ? NULL : shell,
                          .io = LAUNCH_EMULATED,
                          .size = form->size };
    if (attempt->policy.notices.count && agent_mark_seen(&attempt->policy, &attempt->err) < 0)
        return;
    if (launch_new(&how, &launched, &attempt->err) == 0)
        attempt->session_id = xstrdup(launched.session->id);
}

static void on_launched(struct view *view, void *data)
{
    struct form *form = data;
    form->busy = false;
    if (form->attempt.session_id)
        view_close(view);
    else
        show_problem(form);
}

static void begin_launch(struct view *view, int tag)
{
    (void)tag;
    ((struct form *)view)->busy = true;
    host_work(view, "Starting", launch, on_launched, view);
}

static void resolve(struct work *work, void *data)
{
    struct attempt *attempt = &((struct form *)data)->attempt;
    (void)work;
    AUTO_FREE struct policy_flag *flags = xcalloc(attempt->names.count + 1, sizeof *flags);
    for (size_t i = 0; i < attempt->names.count; i++) {
        const char *name = attempt->names.items[i], *value = attempt->values.items[i];
        bool is_switch = !*value && !policy_setting_for_flag(name)->argument;
        flags[i] = (struct policy_flag){ name, is_switch ? NULL : value };
    }
    if (policy_resolve(&attempt->policy, flags, attempt->names.count, attempt->command.items, NULL,
                       &attempt->err) == 0)
        attempt->err.code = 0;
}

static void on_resolved(struct view *view, void *data)
{
    struct form *form = data;
    const struct strv *notices = &form->attempt.policy.notices;
    AUTO_BUF struct buf text = { 0 };
    form->busy = false;
    for (size_t i = 0; i < notices->count; i++)
        buf_printf(&text, "%s\n\n", notices->items[i]);
    buf_add_str(&text, "Start the session?");
    if (form->attempt.err.code)
        show_problem(form);
    else if (notices->count)
        host_confirm(view, "Before you start", text.data, begin_launch, 0);
    else if (!view->closed)
        begin_launch(view, 0);
}

static void submit(struct form *form)
{
    attempt_clear(&form->attempt);
    for (int i = 0; i < FIELD_COUNT; i++) {
        if (read_field(form, i) < 0) {
            form->current = i;
            show_problem(form);
            return;
        }
    }
    form->busy = true;
    host_work(&form->base, "Starting", resolve, on_resolved, form);
}

static void form_act(struct view *view, int action)
{
    struct form *form = (struct form *)view;
    free(take_ptr(&form->problem));
    if (action == ACT_START)
        submit(form);
    else if (action == ACT_CANCEL)
        view_close(view);
    else
        form->current = (form->current + (action == ACT_NEXT ? 1 : FIELD_COUNT - 1)) % FIELD_COUNT;
}

static bool change_choice(struct form *form, uint32_t key)
{
    int count = 0, *chosen = &form->chosen[form->current];
    while (fields[form->current].choices[count])
        count++;
    if (key == K_RIGHT || key == ' ' || key == 'l')
        *chosen = (*chosen + 1) % count;
    else if (key == K_LEFT || key == 'h')
        *chosen = (*chosen + count - 1) % count;
    else
        return false;
    return true;
}

static bool form_input(struct view *view, const struct input *input)
{
    struct form *form = (struct form *)view;
    if (form->busy)
        return true;
    if (input->kind == INPUT_KEY && keymap_find(host_keymap(view->host), &form_keys, input->key))
        return false;
    if (fields[form->current].kind == FIELD_CHOICE)
        return input->kind == INPUT_KEY && change_choice(form, input->key);
    return line_edit_input(&form->edits[form->current], input);
}

static struct rect box_of(const struct form *form)
{
    int width = MIN(FORM_WIDTH, form->base.width), notes = NOTE_ROWS - 1;
    if (form->problem)
        notes = MAX(notes, canvas_wrap_rows(form->problem, width - 4));
    int height = MIN(FIELD_COUNT + notes + 3, form->base.height);
    int y = MAX(form->base.height - FIELD_COUNT - NOTE_ROWS - 2, 0) / 2;
    return (struct rect){ (form->base.width - width) / 2, MIN(y, form->base.height - height), width,
                          height };
}

static void form_mouse(struct view *view, const struct mouse *mouse)
{
    struct form *form = (struct form *)view;
    struct rect box = box_of(form);
    int row = mouse->y - box.y - 1, x = mouse->x - box.x - 2 - LABEL_WIDTH;
    if (form->busy || mouse->kind != MOUSE_PRESS || row < 0 || row >= FIELD_COUNT)
        return;
    form->current = row;
    for (int i = 0; fields[row].choices[i] && x >= 0; i++) {
        x -= (int)strlen(fields[row].choices[i]) + 2;
        if (x < 0)
            form->chosen[row] = i;
    }
}

static void draw_field(const struct form *form, int index, struct canvas *inside)
{
    const struct field *field = &fields[index];
    bool current = index == form->current;
    struct rect area = { 1 + LABEL_WIDTH, index, inside->width - LABEL_WIDTH - 2, 1 };
    canvas_text(inside, 1, index, current ? ROLE_KEY : ROLE_MUTED, field->label);
    if (current && field->kind != FIELD_CHOICE)
        canvas_fill(inside, area, canvas_role(inside, ROLE_SELECTED_IDLE));
    struct canvas value = canvas_sub(inside, area);
    for (int i = 0, x = 0; field->choices[i]; i++) {
        enum role role = i != form->chosen[index] ? ROLE_MUTED
                         : current                ? ROLE_TAB_ACTIVE
                                                  : ROLE_SELECTED_IDLE;
        x = canvas_printf(&value, x, 0, role, " %s ", field->choices[i]);
    }
    if (field->kind != FIELD_CHOICE) {
        value = canvas_sub(&value, (struct rect){ 1, 0, value.width - 1, 1 });
        line_edit_draw(&form->edits[index], &value, current);
    }
}

static void form_draw(const struct view *view, struct canvas *canvas)
{
    const struct form *form = (const struct form *)view;
    struct rect box = box_of(form);
    canvas_erase(canvas, box);
    canvas_cursor(canvas, -1, -1);
    struct canvas inside = canvas_box(canvas, box, "New session", true);
    for (int i = 0; i < FIELD_COUNT; i++)
        draw_field(form, i, &inside);
    struct canvas note =
        canvas_sub(&inside, (struct rect){ 1, FIELD_COUNT + 1, inside.width - 2, inside.height });
    canvas_wrap(&note, 0, form->problem ? ROLE_ERROR : ROLE_MUTED,
                form->problem ? form->problem : fields[form->current].help);
}

static void form_destroy(struct view *view)
{
    struct form *form = (struct form *)view;
    for (int i = 0; i < FIELD_COUNT; i++)
        line_edit_clear(&form->edits[i]);
    attempt_clear(&form->attempt);
    free(form->problem);
    free(form);
}

struct view *form_new(struct host *host, const char *project, struct winsize size)
{
    static const struct view_ops ops = {
        .keys = &form_keys,
        .act = form_act,
        .input = form_input,
        .mouse = form_mouse,
        .draw = form_draw,
        .destroy = form_destroy,
    };
    struct form *form = xcalloc(1, sizeof *form);
    view_init(&form->base, &ops, host);
    form->size = size;
    for (int i = 0; i < FIELD_COUNT; i++)
        if (str_eq(fields[i].flag, "project"))
            line_edit_set(&form->edits[i], project);
    return &form->base;
}

const char *form_started(const struct view *view)
{
    return ((const struct form *)view)->attempt.session_id;
}

char *form_shell(void)
{
    char *shell = getenv("SHELL");
    return shell && *shell ? shell : "sh";
}
