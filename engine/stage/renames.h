/* Pairs deletions with additions of the same content. */
#pragma once

#include "engine/stage/scan.h"

/* Each pair becomes one change at the new path, which then owns `old_path`. */
void renames_find(const struct stage_layer *layer, struct scan *scan);
