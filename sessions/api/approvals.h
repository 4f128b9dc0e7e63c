/* Listing, following and answering a session's requests, and listing and revoking its grants.
 * engine/gate/approval.h has a request's wording and the answers that it offers. */
#pragma once

#include "engine/gate/approval.h"
#include "engine/gate/grants.h"
#include "sessions/store/session.h"

struct approval_list {
    struct approval *items; /* oldest first */
    size_t count;
};
void approval_list_clear(struct approval_list *list);
#define AUTO_APPROVAL_LIST __attribute__((cleanup(approval_list_clear)))

/* An ended session has none. */
int approvals_pending(const struct session *session, struct approval_list *out, struct error *err);

/* `by` is for the log: "workbench", "command", "library". -ENOENT if it no longer waits. */
int approvals_answer(const struct session *session, int64_t id, struct answer answer,
                     const char *by, struct error *err);

/* A list that keeps itself up to date, on a connection of its own. It costs nothing while idle. */
struct approval_feed {
    int fd; /* call approval_feed_read whenever this is readable */
    struct approval_list pending;
};
#define APPROVAL_FEED_INIT                                                                         \
    {                                                                                              \
        .fd = -1                                                                                   \
    }

/* Does not wait for the supervisor. -ESRCH if the session is not live. */
int approval_feed_open(struct approval_feed *feed, const struct session *session,
                       struct error *err);
/* Takes in what has arrived, without waiting. At the session's end it empties the list and
 * returns -EPIPE: then clear the feed. */
int approval_feed_read(struct approval_feed *feed);
/* Does not wait either: the request leaves the list when the supervisor has settled it. */
int approval_feed_answer(struct approval_feed *feed, int64_t id, struct answer answer,
                         const char *by);
void approval_feed_clear(struct approval_feed *feed);

/* The project's grants, then the session's own. The session need not be live. */
int approvals_grants(const struct session *session, struct grants *out, struct error *err);

/* By id, or all of them for NULL. On return it holds in every live session that shared it. */
int approvals_revoke(const struct session *session, const char *id, struct error *err);
