/* The bytes of commits, tags and trees. What `git fsck` would call an error is refused. */
#pragma once

#include "sessions/git/commits.h"

#define PARSE_MAX_BYTES (64U << 20)
#define MODE_TREE 0040000
#define MODE_SUBMODULE 0160000

struct commit_links {
    struct git_id tree;
    const char *parents; /* `parent_count` lines in the parsed text */
    size_t parent_count;
    const char *author, *body;
    int64_t time_s; /* the committer's */
};

/* Returns false if the commit is malformed; what could be read is filled in all the same. */
bool parse_commit(const struct buf *text, size_t id_size, struct commit_links *links);
struct git_id parse_parent(const struct commit_links *links, size_t index);

/* Returns the type of what it names, or -EBADMSG. */
int parse_tag(const struct buf *text, size_t id_size, struct git_id *target);

struct tree_entry {
    const char *name; /* NULL at the end */
    uint32_t mode;
    struct git_id id;
};

/* Reads the entry at `*offset` and moves on. Returns false if the tree is malformed there. */
bool parse_tree_entry(const struct buf *tree, size_t id_size, size_t *offset,
                      struct tree_entry *entry);
int parse_entry_order(const struct tree_entry *a, const struct tree_entry *b); /* git's own */
/* Whether it is sorted, and has only names and modes that are safe to check out. */
bool parse_tree_is_sound(const struct buf *tree, size_t id_size);
