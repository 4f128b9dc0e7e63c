/* The journal of a decision's git half: an array with one object for each repository.
 *   dir      its common directory
 *   edits    for the host (transaction.h)
 *   memos    [{name, old, new}], each a struct memo in base64
 *   inside   [{layer, path, old, new}]: the sandbox's own git files, as names of saved copies
 *   notes    a line for each move, to report once it is done */
#pragma once

#include "sessions/git/decide.h"
#include "sessions/git/repo.h"

struct deeds {
    struct session *session;
    struct git_decision *decision;
    cJSON *repos;
    cJSON *current; /* the last of them */
    struct repo *repo;
    struct table memos;
    unsigned copies;
};

void deeds_init(struct deeds *deeds, struct session *session, struct git_decision *decision);
void deeds_clear(struct deeds *deeds);
#define AUTO_DEEDS __attribute__((cleanup(deeds_clear)))

/* What follows is added to this repository's object. */
int deeds_begin_repo(struct deeds *deeds, struct repo *repo, struct error *err);
void deeds_set_ref(struct deeds *deeds, const char *path, const char *old_text,
                   const char *new_text);
void deeds_set_index(struct deeds *deeds, const struct work_tree *tree, const struct git_id *from,
                     const struct git_id *to);
struct memo deeds_memo(const struct deeds *deeds, const char *name);
void deeds_set_memo(struct deeds *deeds, const char *name, struct memo memo);
/* Gives the agent's `path` this text. With NULL it gets the host's file, or loses its own. */
int deeds_set_inside(struct deeds *deeds, const char *path, const char *text, struct error *err);
/* Reports a move as done, if the repository's part succeeds. */
void deeds_count(struct deeds *deeds, const struct ref_move *move, const char *outcome);

/* Journals them, then does them. */
int deeds_carry_out(struct deeds *deeds, struct error *err);
