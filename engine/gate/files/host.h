/* The host's side of a node: reaching its file, describing it to the kernel, and noticing when
 * the host changes it. */
#pragma once

#include "engine/gate/files/gateway.h"

/* The node for an id; if there is none, replies ESTALE and returns NULL. */
struct node *host_node(fuse_req_t req, fuse_ino_t id);

/* Opens what the node's name holds; -ESTALE if that is no longer the node's file. */
int host_open(struct gateway *gateway, struct node *node, int flags, struct stat *st);
/* The same, but a file that has lost its name is still reached while it is open. */
int host_open_any(struct gateway *gateway, struct node *node, int flags, struct stat *st);

/* Both count a lookup, and return NULL for a name that the agent may not see. */
struct node *host_enter(struct gateway *gateway, struct node *parent, const char *name,
                        const struct stat *st, struct fuse_entry_param *entry);
void host_reply_entry(fuse_req_t req, struct node *parent, int parent_fd, const char *name);
void host_reply_attr(fuse_req_t req, struct node *node, const struct stat *st);

bool host_is_hidden(const struct gateway *gateway, const char *path);

/* Differs whenever the file does, within the clock's tick. Never 0. */
uint64_t host_stamp(const struct stat *st);
/* Makes the kernel ask for the node's attributes again. Never blocks. */
void host_expire(struct gateway *gateway, struct node *node);

void host_watch_init(struct gateway *gateway);
void host_watch(struct gateway *gateway, struct node *dir, int dir_fd);
void host_unwatch(struct gateway *gateway, struct node *dir);
