/* The fix for a set-up step that the machine refused. Each adds it to `err` as a hint, and returns
 * -err->code. */
#pragma once

#include "engine/base/error.h"

int advice_for_namespaces(struct error *err); /* creating them, or using their privileges */
int advice_for_proc(struct error *err);
int advice_for_fuse(struct error *err);
int advice_for_state_dir(struct error *err);
