/* Reads git's object store, loose and packed, in either hash function. It serves the host's
 * repositories and the agent's alike, so it trusts no byte and follows no link below `objects`. */
#pragma once

#include <stdbool.h>

#include "engine/base/buf.h"
#include "engine/base/git_id.h"
#include "engine/base/git_layout.h"

#define OBJECT_MAX_BYTES ((size_t)2 << 30)

enum object_type {
    OBJECT_COMMIT = 1,
    OBJECT_TREE,
    OBJECT_BLOB,
    OBJECT_TAG
};
const char *object_type_name(enum object_type type);

/* Serves one thread at a time; opening another is cheap. */
struct objects;

/* The host's own store, with its alternates. One that cannot be opened is empty. */
struct objects *objects_open_host(const struct git_layout *layout);
/* One directory and nothing else; every object read is checked against its name. Takes `dir_fd`,
 * which may be negative. */
struct objects *objects_open_untrusted(int dir_fd, size_t id_size);
void objects_free(struct objects *objects);
void objects_forget_packs(struct objects *objects); /* after one was added */

bool objects_has(struct objects *objects, const struct git_id *id);

/* Appends the content and returns the type; -ENOENT, -EBADMSG, or -EFBIG past `limit` bytes. */
int objects_read(struct objects *objects, const struct git_id *id, struct buf *out, size_t limit);

/* Calls `visit` for every object, in no order. */
void objects_each(struct objects *objects, void (*visit)(void *data, const struct git_id *id),
                  void *data);
