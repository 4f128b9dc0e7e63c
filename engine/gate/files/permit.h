/* Deciding whether an operation may go ahead: by what is hidden, then the policy's rules, then
 * the grants, and failing those by asking. */
#pragma once

#include "engine/gate/files/gateway.h"

/* One path that an operation touches. */
struct touch {
    const char *path;    /* NULL: none */
    const char *also[3]; /* what the operation amounts to here, for rules that deny */
    const char *flagged; /* a reason besides its name */
    bool covered;        /* by an earlier yes; a denial still wins */
};

struct operation {
    const char *op;
    struct touch from, to;
    const char *detail;
    bool answered; /* set by permit: allowed by an answer to this very request */
};

/* Returns true to go ahead. Otherwise `req` has been refused or held, and is gone. */
bool permit(fuse_req_t req, struct operation *operation);
/* The same for reading, which passes unless the file is secret or a rule denies it. */
bool permit_read(fuse_req_t req, const struct node *node);
/* Refuses `req` and has that logged. */
void permit_refuse(fuse_req_t req, const struct operation *operation);

/* What permit would say of one path, with no effect. */
enum verdict permit_judge(struct gateway *gateway, const char *op, const struct touch *touch);

/* Each returns why an operation needs its own yes, or NULL. */
const char *permit_flag_name(const struct gateway *gateway, const char *path);
const char *permit_flag_symlink(const struct gateway *gateway, const char *path, const char *text);
/* Changing a file also changes it under its other names. */
const char *permit_flag_hard_links(struct gateway *gateway, const struct node *node,
                                   const struct stat *st, const char *op);

/* A new name for `from` is a new name for all that lies below it. Returns false if that may not
 * be; otherwise `flagged` is set if it needs its own yes. */
bool permit_check_move(struct gateway *gateway, const char *from, const char *to, mode_t type,
                       const char **flagged);
