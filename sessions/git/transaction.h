/* Changes refs, HEADs and indexes of one host repository together, under git's own lock files.
 *
 * An edit is a JSON object, so that it can be journalled:
 *   {ref, old, new}          `ref` is a path in the common directory; a value is the text, or ""
 *   {index, tree, old, new}  `index` is a work tree's git directory there; values are commits
 * What already has its new value is passed over, so a transaction can be run again after a crash.
 */
#pragma once

#include "sessions/git/repo.h"

/* `tag` names its temporary files. Fails with nothing changed if a lock is taken, or if a ref has
 * neither of its values. */
int transaction_run(struct repo *repo, const cJSON *edits, bool backwards, const char *tag,
                    struct error *err);
