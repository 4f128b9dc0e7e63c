/*
 * The workbench's state, shared by its files:
 *
 *   workbench.c    which session and view are shown, and what follows from each change
 *   run.c          on a real terminal
 *   input.c        where keys and the mouse go
 *   actions.c      the workbench's own keys, and what each does
 *   manage.c       what can be done to a session
 *   permissions.c  its policy and grants
 *   probes.c       change counts and resource readings, taken in the background
 *   draw.c         the top bar and the body
 *   sidebar.c      the lists of sessions and changes
 */
#pragma once

#include "engine/policy/policy.h"
#include "tui/screens/workbench/gauge.h"
#include "tui/screens/workbench/layout.h"
#include "tui/screens/workbench/prompt.h"
#include "tui/screens/workbench/tally.h"
#include "tui/screens/workbench/workbench.h"
#include "tui/widgets/host.h"
#include "tui/widgets/list.h"

/* How long a pause ends the typing that an agent did not live to read. */
#define DEAF_MS 600

enum tab {
    TAB_AGENT,
    TAB_CHANGES,
    TAB_ACTIVITY,
    TAB_TIMELINE,
    TAB_COUNT
};

enum operation {
    OPERATION_SHELL,
    OPERATION_RESUME,
    OPERATION_PAUSE,
    OPERATION_CONTINUE,
    OPERATION_STOP,
    OPERATION_KILL,
    OPERATION_REMOVE,
    OPERATION_FORCE_REMOVE,
    OPERATION_PUBLISH,
    OPERATION_HOST_PORT,
    OPERATION_ALLOW_HOST,
    OPERATION_REVOKE,
};

struct probe {
    bool busy;
    int64_t not_before_ms;
    struct timer timer;
};

struct workbench {
    struct view base;
    struct roster roster;
    struct prompts prompts;
    char *home, *directory;

    /* The list. While it has a filter, `rows` is only a part of the roster. */
    struct entry **rows;
    struct list list;
    char *filter;
    size_t calling; /* sessions other than the selected one that wait or are unread */

    /* The selected session, and what belongs to it. */
    struct entry *selected;
    struct policy policy;
    bool has_policy;
    struct tally tally;
    bool tallied;
    struct gauge gauge;
    bool gauge_due;
    int job;
    int64_t run_started_ms; /* of the run that the pane is attached to */
    bool was_live;
    bool ending; /* it has just ended under the user's eyes, and its tally decides what follows */
    struct view *tabs[TAB_COUNT]; /* each is made when first shown */
    char *tab_problem;            /* why the present one could not be */
    bool tabs_held;               /* while the cursor runs through the list */

    enum tab tab;
    bool on_sessions; /* the list has the keyboard */
    bool zoomed;
    bool armed; /* the prefix has been pressed */
    bool terminal_focused;
    bool body_has_mouse;
    int64_t deaf_until_ms; /* typing meant for an agent that has ended is dropped */
    int64_t rang_ms;
    struct view *form;
    struct view **retired; /* replaced, but their work is still running */
    size_t retired_count;
    struct timer reaper;

    struct layout layout;
    struct rect body, panel; /* the tab's view, and the prompt */

    struct probe tally_probe, gauge_probe;
    /* The session and the choices that an open dialog is about. */
    char subject[SESSION_ID_LENGTH + 1];
    enum operation operation;
    struct strv options;

    char *run_id; /* see workbench_start.is_run; NULL once the user has turned to other things */
    int run_job;
    bool left_at_once;
};

/* workbench.c */
/* Brings everything derived up to date. Call it after any change. */
void workbench_sync(struct workbench *bench);
void workbench_select(struct workbench *bench, struct entry *entry);
void workbench_show(struct workbench *bench, enum tab tab);
void workbench_show_job(struct workbench *bench, int job);
void workbench_open_form(struct workbench *bench);
/* The selected session's changes have been counted. */
void workbench_tallied(struct workbench *bench, bool failed);
bool workbench_agent_has_keys(const struct workbench *bench);
struct winsize workbench_terminal_size(const struct workbench *bench);

/* input.c, actions.c */
bool workbench_input(struct view *view, const struct input *input);
void workbench_mouse(struct view *view, const struct mouse *mouse);
bool workbench_offers(const struct view *view, int action);
size_t workbench_layers(const struct view *view, struct key_layer layers[KEY_LAYERS_MAX]);

/* manage.c */
/* Runs in the background, and reports in the bottom row. `argument` may be NULL. */
void manage_start(struct workbench *bench, const char *session_id, enum operation operation,
                  const char *argument);
/* The same for the selected session, after asking if it loses anything. */
void manage_request(struct workbench *bench, enum operation operation);

/* permissions.c */
void permissions_load(struct workbench *bench);
void permissions_show_policy(struct workbench *bench);
void permissions_show_grants(struct workbench *bench);
void permissions_extend(struct workbench *bench);

/* probes.c */
void probes_schedule(struct workbench *bench);

/* draw.c */
void workbench_draw(const struct view *view, struct canvas *canvas);
/* The tab whose name is at this column of the top bar, or TAB_COUNT. */
enum tab workbench_tab_at(const struct workbench *bench, int x);
/* With the home directory as "~"; the caller frees it. */
char *workbench_short_path(const struct workbench *bench, const char *path);

/* sidebar.c */
struct rect sidebar_sessions_box(const struct workbench *bench);
void sidebar_draw(const struct workbench *bench, struct canvas *canvas);
/* The changed path on this row of the screen, or NULL. */
const char *sidebar_path_at(const struct workbench *bench, int y);
struct standing_look {
    const char *symbol;
    char word[24];
    enum role role;
};
struct standing_look standing_look(const struct entry *entry);
