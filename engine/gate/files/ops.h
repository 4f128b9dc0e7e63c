/* The FUSE operations, in groups that each fill in their part of the table. */
#pragma once

#include "engine/gate/files/gateway.h"

void ops_browse(struct fuse_lowlevel_ops *ops);     /* lookups and listings */
void ops_contents(struct fuse_lowlevel_ops *ops);   /* opening, reading and writing */
void ops_names(struct fuse_lowlevel_ops *ops);      /* making, removing and moving names */
void ops_attributes(struct fuse_lowlevel_ops *ops); /* modes, sizes, times, extended attributes */
void ops_locks(struct fuse_lowlevel_ops *ops);

void listings_close(struct gateway *gateway);

/* Takes `fd`. */
struct handle *handle_open(struct node *node, int fd, struct fuse_file_info *file);
void handle_close(struct gateway *gateway, struct handle *handle);

/* Drops the byte-range locks of one owner, and those taken through one handle. */
void locks_drop_owner(struct gateway *gateway, struct node *node, uint64_t owner);
void locks_drop_handle(struct gateway *gateway, const struct handle *handle);

/* Set-id bits never reach the host. */
static inline mode_t harmless_mode(mode_t mode)
{
    return mode & (S_ISVTX | ACCESSPERMS);
}
