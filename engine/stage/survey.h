/* The background walk at the start of a run. It records what the host has, and copies the small
 * files that git cannot reproduce, so that a later edit on the host can be told and merged. Ignored
 * trees are left out. What it has written so far is usable at any moment. */
#pragma once

#include "engine/stage/stage.h"

struct survey_hooks {
    /* Before a directory is listed. */
    void (*entering)(void *data, const char *dir, int dir_fd);
    /* A file or directory that the host changed between the start of the run and the walk. */
    void (*late)(void *data, const char *path);
    void *data;
};

int survey_run(struct stage_layer *layer, const struct survey_hooks *hooks);
void survey_remove(const struct stage_layer *layer);

/* Whether the host's path is one that is surveyed and followed at all: not hidden, and not git's.
 */
bool survey_covers(const struct stage_layer *layer, const char *path);
