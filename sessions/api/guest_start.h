/* Starting a code guest; the rest is in sessions/code/guest.h. */
#pragma once

#include "sessions/code/guest.h"

/* Returns once the interpreter is ready. */
int guest_start(struct guest **out, const struct guest_options *options, struct error *err);
