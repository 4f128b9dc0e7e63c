/* One of the host's repositories, with what a session has staged in it. For this folder's use. */
#pragma once

#include "engine/base/git_layout.h"
#include "sessions/git/commits.h"
#include "sessions/git/objects.h"
#include "sessions/git/refs.h"

#define GIT_STATE_DIR "git" /* in the session's directory */

struct work_tree {
    char *path;                   /* absolute, or NULL if there is none */
    char *inside;                 /* its git directory in the common one: "" or "worktrees/NAME" */
    char *head;                   /* the path of its HEAD from there */
    char *host_head, *agent_head; /* their text; the agent's is NULL unless it has its own */
};

struct repo {
    struct git_layout layout;
    char *place;
    int host_fd, upper_fd; /* the common directory; the second is negative if it is not staged */
    bool replaced;         /* the agent's directory hides all of the host's */
    int layer;
    const char *inner; /* the common directory in that layer */
    struct objects *host_objects, *agent_objects;
    struct refs host, agent;
    struct work_tree *trees;
    size_t tree_count;
};

/* The innermost layer that holds an absolute path, or -1. */
int repo_layer_of(const struct session *session, const char *path);

struct repo *repo_open(const struct session *session, const char *common_dir);
void repo_free(struct repo *repo);

static inline void drop_repo(struct repo **repo)
{
    repo_free(*repo);
}
#define AUTO_REPO __attribute__((cleanup(drop_repo)))

/* From the host's store, else from the agent's. As objects_read. */
int repo_read(struct repo *repo, const struct git_id *id, struct buf *out, size_t limit);

/* What the session remembers of a ref. For a HEAD the ids are digests of its text. */
struct memo {
    struct git_id base;    /* the host's value when the agent's parted from it */
    struct git_id settled; /* a value of the agent's that needs no decision any more */
    bool has_base, has_settled;
};

struct git_id memo_digest(const char *head);
char *memo_key(const char *common_dir, const char *ref); /* the caller frees it */
struct memo memos_get(const struct table *memos, const char *common_dir, const char *ref);
void memos_put(struct table *memos, const char *common_dir, const char *ref, struct memo memo);
void memos_load(struct table *memos, const struct session *session);
int memos_save(const struct table *memos, const struct session *session, bool durable,
               struct error *err);
