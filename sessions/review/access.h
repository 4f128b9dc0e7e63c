/* Getting at a session's staged state. Locks are always taken in one order: the session's lock or
 * a hold on its sandbox, then the stage's, then the project's. */
#pragma once

#include "engine/stage/step.h"
#include "sessions/store/session.h"

enum access_kind {
    ACCESS_READ,   /* the agent may be running */
    ACCESS_LOOK,   /* the same, with the merged directories; -ESRCH unless it is live */
    ACCESS_CHANGE, /* nothing is mounted, or the sandbox is frozen */
};

struct access {
    struct session *session;
    struct stage stage;
    int connection, project_lock, marker;
    bool locked; /* we took the session's lock */
};
#define ACCESS_INIT                                                                                \
    {                                                                                              \
        .connection = -1, .project_lock = -1, .marker = -1                                         \
    }

/* Loads the stage, after finishing or rolling back a decision that was interrupted. */
int access_begin(struct access *access, struct session *session, enum access_kind kind,
                 struct error *err);
void access_end(struct access *access);
#define AUTO_ACCESS __attribute__((cleanup(access_end)))

/* Before a step runs: takes the project's lock, and leaves word for review_recover. */
int access_announce(struct access *access, struct error *err);

/* Opens the layers and reads nothing. */
int access_open_stage(struct stage *stage, const struct session *session, struct error *err);

/* In restore.c and conclude.c. */
int restore_interrupted(struct access *access, struct error *err);
int conclude_interrupted(struct access *access, struct error *err);
