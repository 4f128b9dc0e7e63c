/* What the agent did to the host's repositories: ref moves, and the commits behind them.
 *
 * The agent's git directory is read as data, by our own readers: no git, hook or filter runs, and
 * its links and alternates are never followed. Loading needs no lock and changes nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/buf.h"
#include "engine/base/git_id.h"
#include "sessions/store/session.h"

/* Its strings are the agent's bytes. */
struct commit {
    struct git_id id, tree, parent; /* the first parent, or zeroed */
    size_t parent_count;
    char *author;  /* "Name <address>" */
    char *subject; /* the message's first line */
    char *message;
    int64_t time_ms;
};

enum move_kind {
    MOVE_CREATED,
    MOVE_ADVANCED,
    MOVE_REWRITTEN, /* the new tip does not contain the old one */
    MOVE_DELETED,
    MOVE_SWITCHED, /* HEAD is on another branch, or detached elsewhere */
    MOVE_KEPT,     /* a stash, or commits on no branch: they always get a branch of their own */
};
const char *move_kind_name(enum move_kind kind);

const char *move_short_name(const char *ref); /* "main", "tags/v1" */

struct repo;

struct ref_move {
    const char *place; /* the work tree, relative to the project ("." for its own) or absolute */
    char *ref;         /* "refs/heads/main", "HEAD", "stash@{0}" */
    char *summary;     /* for one row, safe to show: "2 commits on main" */
    enum move_kind kind;
    struct git_id old_id, new_id; /* zeroed for none */
    char *new_head;               /* MOVE_SWITCHED: the branch, or NULL when detached */
    const char *flag;             /* why it needs its own yes, or NULL */
    bool host_moved;              /* so the commits will land on holdfast/<session> */
    char *problem;                /* why it cannot be applied, or NULL */
    struct commit *commits;       /* those the host lacks, newest first */
    size_t commit_count;
    bool unseen;   /* it changed after the moves were last shown */
    bool selected; /* for commits_apply and commits_discard; starts true */

    /* Private. */
    struct repo *repo;
    char *memo_name;
    struct git_id host_id;
};

struct commit_set {
    struct session *session; /* borrowed */
    struct ref_move *moves;
    size_t move_count;    /* not zero: the session has unapplied work */
    struct strv warnings; /* lines for review, such as that the host switched branch */
    struct repo **repos;  /* private */
    size_t repo_count;
};

/* `git_dirs` are the host's git directories that the upper directories have or hide, absolute or
 * relative to the project. What is wrong with a repository becomes a warning or a `problem`. */
void commits_load(struct commit_set *set, struct session *session, const struct strv *git_dirs);
void commits_clear(struct commit_set *set);
#define AUTO_COMMITS __attribute__((cleanup(commits_clear)))

/* Notes that the user was shown these moves: one that changes afterwards is left staged. */
void commits_mark_seen(struct commit_set *set);

/* An element of `commits --json`. */
cJSON *commits_move_json(const struct ref_move *move);

/* One file of a commit's own diff, which is against its first parent. */
struct commit_file {
    char *path;                  /* relative to the work tree */
    uint32_t old_mode, new_mode; /* git's: 0100644, 0100755, 0120000, 0160000; 0 when absent */
    struct git_id old_id, new_id;
};

struct commit_files {
    struct commit_file *items; /* in git's order */
    size_t count;
};

int commit_files_load(struct commit_files *files, const struct ref_move *move,
                      const struct commit *commit, struct error *err);
void commit_files_clear(struct commit_files *files);
#define AUTO_COMMIT_FILES __attribute__((cleanup(commit_files_clear)))

/* Appends one side of a file: nothing when absent, and the commit's id for a submodule.
 * -EFBIG past `limit` bytes. One set serves one thread at a time. */
int commit_file_read(const struct ref_move *move, const struct commit_file *file, bool new_side,
                     struct buf *out, size_t limit, struct error *err);
