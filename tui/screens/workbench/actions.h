/* The workbench's own keys, and what each does. */
#pragma once

#include "tui/screens/workbench/state.h"

enum action {
    ACT_OPEN = LIST_ACTIONS,
    ACT_FILTER,
    ACT_CLEAR_FILTER,
    ACT_TAB, /* one for each tab */
    ACT_NEW = ACT_TAB + TAB_COUNT,
    ACT_SESSIONS,
    ACT_NEXT_SESSION,
    ACT_PREVIOUS_SESSION,
    ACT_CALLING_SESSION,
    ACT_ZOOM,
    ACT_THEME,
    ACT_QUIT,
    /* These need a session. */
    ACT_SHELL,
    ACT_NEXT_TERMINAL,
    ACT_SCROLLBACK,
    ACT_SEARCH,
    ACT_LINKS,
    ACT_PAUSE,
    ACT_RESUME,
    ACT_STOP,
    ACT_KILL,
    ACT_REMOVE,
    ACT_POLICY,
    ACT_GRANTS,
    ACT_EXTEND,
};

void workbench_act(struct workbench *bench, int action);
/* Selects the session under the list's cursor. */
void workbench_select_row(struct workbench *bench, bool is_passing);
