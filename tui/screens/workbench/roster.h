/* Every listed session, kept up to date: from the state directory by inotify, and from each live
 * supervisor by subscription. Nothing is polled. */
#pragma once

#include <uthash.h>

#include "engine/base/loop.h"
#include "sessions/api/approvals.h"

enum standing {
    STANDING_WORKING,
    STANDING_IDLE,
    STANDING_WAITING, /* for the user */
    STANDING_PAUSED,
    STANDING_DONE,
    STANDING_FAILED,
    STANDING_INTERRUPTED,
};

/* A job that has a terminal and still runs. */
struct terminal_job {
    int id;
    char *command;
};

/* A listener inside that could be published. */
struct offer {
    uint16_t port;
    char *command;
    bool dismissed;
};

struct entry {
    struct session *session; /* holds no descriptors; replaced whenever it changes */
    struct approval_feed approvals;
    struct terminal_job *jobs;
    size_t job_count;
    struct offer *offers;
    size_t offer_count;

    /* Set here, and cleared by the workbench. */
    bool unread;        /* it called for the user, who has not looked yet */
    bool changes_stale; /* `change_count` needs counting again */
    /* The workbench's own. */
    bool visited; /* stays in the roster even when it is folded */
    size_t change_count;

    /* The rest is private. */
    struct roster *roster;
    char id[SESSION_ID_LENGTH + 1];
    struct channel *link;
    struct watch approvals_watch;
    int attempts; /* to connect */
    enum standing activity;
    int64_t working_since_ms, newest_request;
    UT_hash_handle hh;
};

struct roster_ops {
    /* Once, soon after any number of changes. */
    void (*changed)(void *data);
    /* The entry has left `entries`, and is freed when this returns. */
    void (*removed)(void *data, struct entry *entry);
    /* The session calls for the user. `urgent` if it cannot go on without them. */
    void (*called)(void *data, struct entry *entry, const char *text, bool urgent);
    /* A line from Holdfast about the session; an empty one is the agent's bell. */
    void (*said)(void *data, struct entry *entry, const char *text);
};

struct roster {
    struct entry **entries; /* newest first */
    size_t count;
    struct store store;

    struct entry *by_id;
    struct loop *loop;
    const struct roster_ops *ops;
    void *data;
    int inotify_fd;
    struct watch watch;
    struct timer connector, announcer;
};

/* Clear the roster after a failure too. */
int roster_init(struct roster *roster, struct loop *loop, const struct roster_ops *ops, void *data,
                struct error *err);
void roster_clear(struct roster *roster);

struct entry *roster_find(const struct roster *roster, const char *id);
/* Reads a session now, listed or not, and marks it visited. NULL if it is gone. */
struct entry *roster_visit(struct roster *roster, const char *id);

enum standing entry_standing(const struct entry *entry);
/* The name, else the program and the start of the id. */
struct entry_label {
    char text[96];
};
struct entry_label entry_label(const struct entry *entry);
/* Clears `changes_stale`, and has it set when the changes next move. */
void entry_watch_changes(struct entry *entry);

/* Between roster.c and roster_link.c. */
void roster_announce(struct roster *roster);
void roster_reload(struct roster *roster, const char *id);
void entry_connect(struct entry *entry);
void entry_disconnect(struct entry *entry);
