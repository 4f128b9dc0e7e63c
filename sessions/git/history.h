/* Walks over commits and trees, in both of a repository's stores. */
#pragma once

#include "sessions/git/repo.h"

#define HISTORY_MAX_COMMITS 200000

/* Follows tags. Zeroed unless it leads to a commit. */
struct git_id history_peel(struct repo *repo, const struct git_id *id);

/* May wrongly say no if the host's commits are dated more than a day out of order. */
bool history_contains(struct repo *repo, const struct git_id *tip, const struct git_id *ancestor);

/* Lists the commits from `move->new_id` back that the agent made, but for those behind `known`.
 * If the history is broken, says so in `move->problem`. */
void history_list(struct ref_move *move, const struct git_id *known, size_t known_count);
void history_free_commits(struct ref_move *move);

/* The files that differ between two commits, either of which may be zeroed. */
int history_compare(struct repo *repo, const struct git_id *from, const struct git_id *to,
                    struct commit_files *files, struct error *err);
