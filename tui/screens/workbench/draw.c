/* The top bar, and the body around whichever view is shown. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "tui/screens/workbench/pane.h"
#include "tui/screens/workbench/state.h"

#define MAX_SEGMENTS 10
#define GAP 2
#define LABEL_WIDTH 16
#define PROJECT_WIDTH 32

struct segment {
    char text[48];
    enum role role;
};

/* The top bar, laid out. What matters least is the first to go on a narrow screen. */
struct bar {
    struct segment tabs[TAB_COUNT], status[MAX_SEGMENTS]; /* the status ends at the right edge */
    int status_count;
    int label_width, project_width, tabs_x, status_x;
};

static int width_of(const char *text)
{
    return canvas_measure(text, strlen(text));
}

char *workbench_short_path(const struct workbench *bench, const char *path)
{
    const char *below = str_eq(bench->home, "/") ? NULL : path_below(bench->home, path);
    return below ? xasprintf("~/%s", below) : xstrdup(path);
}

#define ADD_STATUS(bar, its_role, ...)                                                             \
    do {                                                                                           \
        struct segment *added = &(bar)->status[(bar)->status_count++];                             \
        snprintf(added->text, sizeof added->text, __VA_ARGS__);                                    \
        added->role = (its_role);                                                                  \
    } while (0)

/* Whatever lets the agent act on the host unasked stands out. */
static void add_policy(struct bar *bar, const struct policy *policy)
{
    size_t writable = 0, others = policy->host_port_count;
    for (size_t i = 0; i < policy->grant_count; i++) {
        writable += policy->grants[i].access == GRANT_RW;
        others += policy->grants[i].access != GRANT_RW && policy->grants[i].access != GRANT_HIDE;
    }
    for (size_t i = 0; i < policy->bind_count; i++)
        *(policy->binds[i].read_only ? &others : &writable) += 1;
    if (writable)
        ADD_STATUS(bar, ROLE_ERROR, "%s +%zu rw", policy_access_name(policy->mode), writable);
    else
        ADD_STATUS(bar, policy->mode == GRANT_RW ? ROLE_ERROR : ROLE_SUCCESS, "%s",
                   policy_access_name(policy->mode));
    ADD_STATUS(bar, policy->net == NET_BRIDGED ? ROLE_ERROR : ROLE_SUCCESS, "net:%s",
               policy_net_name(policy->net));
    if (policy->seccomp != SECCOMP_STANDARD)
        ADD_STATUS(bar, policy->seccomp == SECCOMP_PERMISSIVE ? ROLE_WARNING : ROLE_SUCCESS, "%s",
                   policy_seccomp_name(policy->seccomp));
    if (others)
        ADD_STATUS(bar, ROLE_BAR, "+%zu grant%s", others, others == 1 ? "" : "s");
}

static int segments_width(const struct segment *segments, int count, int gap)
{
    int width = 0;
    for (int i = 0; i < count; i++)
        width += width_of(segments[i].text) + gap;
    return width;
}

static void name_tabs(const struct workbench *bench, struct bar *bar, bool brief)
{
    static const char *const names[TAB_COUNT] = { "Agent", "Changes", "Activity", "Timeline" };
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        char key[KEY_NAME_MAX], count[24] = "";
        bool shown = tab == (int)bench->tab;
        keymap_label(host_keymap(bench->base.host), &tab_keys, tab_keys.bindings[tab].action, key);
        if (tab == TAB_CHANGES && bench->tally.changes)
            snprintf(count, sizeof count, " %s%zu", brief && !shown ? "+" : "",
                     bench->tally.changes);
        snprintf(bar->tabs[tab].text, sizeof bar->tabs[tab].text, " %s%s%s%s ", key,
                 brief && !shown ? "" : " ", brief && !shown ? "" : names[tab], count);
        bar->tabs[tab].role = shown ? ROLE_TAB_ACTIVE : ROLE_BAR;
    }
}

static const char *bar_label(const struct workbench *bench, struct entry_label *label)
{
    if (!bench->selected || bench->layout.sidebar.width)
        return "holdfast";
    *label = entry_label(bench->selected);
    return label->text;
}

static void lay_out_bar(const struct workbench *bench, const char *project, struct bar *bar)
{
    const struct metrics *metrics = &bench->gauge.latest;
    struct entry_label label;
    bar->status_count = 0;
    if (bench->calling)
        ADD_STATUS(bar, ROLE_PROMPT, "!%zu", bench->calling);
    if (bench->has_policy)
        add_policy(bar, &bench->policy);
    int essential = MIN(bar->status_count, 2 + (bench->calling > 0));
    if (metrics->live && session_is_live(bench->selected->session)) {
        ADD_STATUS(bar, ROLE_MUTED, "cpu %2.0f%%", metrics->cpu_percent);
        ADD_STATUS(bar, ROLE_MUTED, "mem %4s", units_size(metrics->memory_bytes).text);
    }
    int room = bench->base.width - 1 - GAP - segments_width(bar->status, essential, GAP);
    int wanted = MIN(width_of(bar_label(bench, &label)), LABEL_WIDTH);
    name_tabs(bench, bar, false);
    if (segments_width(bar->tabs, TAB_COUNT, 0) + MIN(wanted, 8) > room)
        name_tabs(bench, bar, true);
    room -= segments_width(bar->tabs, TAB_COUNT, 0);
    bar->label_width = MAX(MIN(wanted, room), 0);
    room -= bar->label_width;
    /* By the width alone, so that the tabs stay put while the figures change. */
    int spare = bench->base.width - 112;
    bar->project_width = spare >= 8 ? MIN(width_of(project), MIN(spare, PROJECT_WIDTH)) : 0;
    room -= bar->project_width ? bar->project_width + GAP : 0;
    bar->tabs_x = 1 + bar->label_width + GAP + (bar->project_width ? bar->project_width + GAP : 0);
    while (bar->status_count > essential &&
           segments_width(bar->status + essential, bar->status_count - essential, GAP) > room)
        bar->status_count--;
    bar->status_x = bench->base.width + 1 - segments_width(bar->status, bar->status_count, GAP);
}

static char *project_of(const struct workbench *bench)
{
    return bench->selected ? workbench_short_path(bench, bench->selected->session->project)
                           : xstrdup("");
}

enum tab workbench_tab_at(const struct workbench *bench, int x)
{
    struct bar bar;
    AUTO_FREE char *project = project_of(bench);
    lay_out_bar(bench, project, &bar);
    for (int tab = 0; tab < TAB_COUNT && x >= bar.tabs_x; tab++)
        if (x < bar.tabs_x + segments_width(bar.tabs, tab + 1, 0))
            return (enum tab)tab;
    return TAB_COUNT;
}

static void draw_bar(const struct workbench *bench, struct canvas *canvas)
{
    struct bar bar;
    struct entry_label label;
    AUTO_FREE char *project = project_of(bench);
    lay_out_bar(bench, project, &bar);
    canvas_fill(canvas, (struct rect){ 0, 0, canvas->width, 1 }, canvas_role(canvas, ROLE_BAR));
    canvas_fit(canvas, 1, 0, bar.label_width, ROLE_TITLE, bar_label(bench, &label));
    canvas_fit_tail(canvas, 1 + bar.label_width + GAP, 0, bar.project_width, ROLE_MUTED, project);
    for (int tab = 0, x = bar.tabs_x; tab < TAB_COUNT; tab++)
        x = canvas_text(canvas, x, 0, bar.tabs[tab].role, bar.tabs[tab].text);
    for (int i = 0, x = bar.status_x; i < bar.status_count; i++)
        x = canvas_text(canvas, x, 0, bar.status[i].role, bar.status[i].text) + GAP;
}

static void title_pane(const struct workbench *bench, struct buf *title)
{
    const struct entry *entry = bench->selected;
    const struct view *pane = bench->tabs[TAB_AGENT];
    for (size_t i = 0; i < entry->job_count; i++) {
        if (entry->jobs[i].id != bench->job)
            continue;
        if (entry->job_count > 1)
            buf_printf(title, "%zu/%zu ", i + 1, entry->job_count);
        buf_add_str(title, entry->jobs[i].command);
    }
    if (!title->len && !bench->job && entry->session->command.count)
        text_add_command(title, entry->session->command.items);
    const char *own = pane ? term_info(attach_term(pane_attachment(pane))).title : NULL;
    if (own && *own)
        buf_printf(title, " · %s", own);
}

/* The border of the pane, or just its top: the command at the left, its state at the right. */
static void draw_pane_border(const struct workbench *bench, struct canvas *canvas)
{
    struct rect area = bench->layout.main;
    const struct view *pane = bench->tabs[TAB_AGENT];
    bool focused = !bench->on_sessions && !bench->form;
    enum role role = bench->armed ? ROLE_PROMPT : focused ? ROLE_BORDER_FOCUSED : ROLE_BORDER;
    if (bench->layout.boxed)
        canvas_frame(canvas, area, NULL, role);
    else
        canvas_hline(canvas, area.x, area.y, area.width, role);
    if (!bench->selected)
        return;
    struct standing_look look = standing_look(bench->selected);
    const char *reason = bench->selected->session->reason;
    int64_t scrolled = pane && bench->tab == TAB_AGENT ? pane_scrolled_rows(pane) : -1;
    char state[160];
    if (scrolled >= 0)
        snprintf(state, sizeof state, " scrollback ↑%lld ", (long long)scrolled);
    else
        snprintf(state, sizeof state, " %s %s%s%.48s ", look.symbol, look.word, reason ? ": " : "",
                 reason ? reason : "");
    int right = area.x + area.width - 2 - width_of(state);
    canvas_text(canvas, MAX(right, area.x + 1), area.y, scrolled >= 0 ? ROLE_MATCH : look.role,
                state);
    AUTO_BUF struct buf title = { 0 };
    title_pane(bench, &title);
    if (title.len && right - area.x > 8) {
        int x = canvas_text(canvas, area.x + 2, area.y, ROLE_TEXT, " ");
        x = canvas_fit(canvas, x, area.y, right - x - 3, ROLE_TITLE, title.data);
        canvas_text(canvas, x, area.y, ROLE_TEXT, " ");
    }
}

static void draw_welcome(const struct workbench *bench, struct canvas *body)
{
    char key[KEY_NAME_MAX];
    const struct keymap *keymap = host_keymap(bench->base.host);
    int width = MIN(body->width - 4, 46);
    struct canvas text = canvas_sub(
        body, (struct rect){ (body->width - width) / 2, MAX(body->height / 2 - 6, 0), width, 14 });
    canvas_text(&text, 0, 0, ROLE_TITLE, "Holdfast");
    int y = 3 + canvas_wrap(&text, 2, ROLE_TEXT,
                            "Run a coding agent at full speed in a sandbox. Its edits are staged "
                            "until you apply them, and anything more needs your yes.");
    int x = canvas_text(&text, 0, y, ROLE_MUTED, "Press ");
    x = canvas_text(&text, x, y, ROLE_KEY,
                    keymap_label(keymap, &session_list_keys, LIST_ACTIONS, key));
    canvas_text(&text, x, y, ROLE_MUTED, " to start a session, or run");
    canvas_text(&text, 2, y + 2, ROLE_ACCENT, "holdfast run -- claude");
}

void workbench_draw(const struct view *view, struct canvas *canvas)
{
    const struct workbench *bench = (const struct workbench *)view;
    const struct view *shown = bench->tabs[bench->tab];
    struct canvas body = canvas_sub(canvas, bench->body);
    struct canvas panel = canvas_sub(canvas, bench->panel);
    draw_bar(bench, canvas);
    if (bench->layout.sidebar.width)
        sidebar_draw(bench, canvas);
    if (bench->tab == TAB_AGENT || !shown)
        draw_pane_border(bench, canvas);
    if (shown)
        shown->ops->draw(shown, &body);
    else if (bench->tab_problem)
        canvas_wrap(&body, 0, ROLE_ERROR, bench->tab_problem);
    else if (!bench->roster.count)
        draw_welcome(bench, &body);
    prompts_draw(&bench->prompts, &panel, bench->armed);
    if (bench->form)
        bench->form->ops->draw(bench->form, canvas);
}
