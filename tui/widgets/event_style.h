/* The colour of each group of events, wherever they are listed. */
#pragma once

#include "sessions/store/events.h"
#include "tui/widgets/theme.h"

static inline enum role event_group_role(enum event_group group)
{
    static const enum role roles[EVENT_GROUP_COUNT] = {
        [EVENT_SESSION] = ROLE_ACCENT,      [EVENT_COMMAND] = ROLE_MUTED,
        [EVENT_FILES] = ROLE_FILE_MODIFIED, [EVENT_NETWORK] = ROLE_FILE_RENAMED,
        [EVENT_APPROVAL] = ROLE_PROMPT,     [EVENT_LIMIT] = ROLE_ERROR,
        [EVENT_DECISION] = ROLE_SUCCESS,
    };
    return roles[group];
}
