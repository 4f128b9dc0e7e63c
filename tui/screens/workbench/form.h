/* The form that starts a session. It draws itself in the middle of its view, over what is there. */
#pragma once

#include <sys/ioctl.h>

#include "tui/widgets/view.h"

extern const struct key_table form_keys;

/* Closes itself when it is cancelled, or has started a session on a terminal of this size. */
struct view *form_new(struct host *host, const char *project, struct winsize size);
/* The id of that session, or NULL. */
const char *form_started(const struct view *view);

/* The user's shell, which an empty form starts. Borrowed. */
char *form_shell(void);
