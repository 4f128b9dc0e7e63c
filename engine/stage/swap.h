/* The host's half of a step. Each new file is made whole beside the tree, and then trades places
 * with the old one in a single rename, so that a file is always wholly old or wholly new.
 *
 * "Beside the tree" is the operation's slot in the step's directory. Where a rename cannot reach
 * from there, or the host's directory hands attributes down to new files, it is a hidden sibling.
 */
#pragma once

#include "engine/stage/journal.h"

/* Decides between slot and sibling. Returns whether any sibling will be made. */
bool swap_locate(struct step *step);

/* `target_fd` is the directory of the step being undone, or -1. */
int swap_prepare(struct step *step, int target_fd, struct error *err);

/* An operation that meets something unexpected is skipped. A failing or full disk is an error. */
int swap_forward(struct step *step, struct error *err);

/* Reverses whatever swap_forward got done, going by what is on the disk, and marks those operations
 * skipped. A new file that the user has edited since stays. Returns how many do. */
int swap_back(struct step *step, struct error *err);

/* Removes the siblings, and the new files that were not used. */
void swap_tidy(struct step *step);

/* Counts work done. Returns -ECANCELED if the caller has had enough. */
int step_tick(struct step *step, size_t units, struct error *err);

/* Flushes what the step has touched. */
int step_flush(const struct step *step, struct error *err);
