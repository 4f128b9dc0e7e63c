/* Git's refs as files: the host's, and the agent's view of them through an upper directory. */
#pragma once

#include "engine/base/git_id.h"
#include "engine/base/strv.h"
#include "engine/stage/rows.h"

#define REFS_HEADS "refs/heads/"

struct ref {
    struct git_id id;
    bool staged; /* the agent's own file gives this value */
    bool packed;
    int64_t ctime_ns; /* of that file */
};

struct refs {
    struct table by_name; /* of struct ref */
    int64_t packed_ctime_ns;
};

/* Either directory may be negative; with only `host_fd`, the result is the host's own refs.
 * Symbolic refs are left out. */
void refs_read(struct refs *refs, int host_fd, int upper_fd);
void refs_clear(struct refs *refs);
#define AUTO_REFS __attribute__((cleanup(refs_clear)))

struct git_id refs_id(const struct refs *refs, const char *name); /* zeroed if there is none */

/* Takes in the text of packed-refs. */
void refs_add_packed(struct refs *refs, const struct buf *text, struct ref origin);
/* The same text without the named refs. */
void refs_drop_packed(const struct buf *text, const struct strv *names, struct buf *out);

/* The first line of a small file such as HEAD, which the caller frees; NULL if there is none. */
char *refs_read_line(int dir_fd, const char *path);
/* For the text of a HEAD: its branch or NULL, and the commit that it leads to. */
const char *refs_branch_of(const char *head);
struct git_id refs_resolve(const struct refs *refs, const char *head);

/* Whether git takes this as the name of a ref. */
bool refs_name_is_valid(const char *name);
/* Whether another ref is a directory above `name`, or lies beneath it. */
bool refs_name_is_blocked(const struct refs *refs, const char *name);
