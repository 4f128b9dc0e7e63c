/* A directory of files named by their SHA-256, so that each content is stored once. Nothing is
 * flushed; a file that a crash has damaged is found out when it is read. */
#pragma once

#include "engine/stage/node.h"

/* With a negative `store_fd`, these two only work out the name. */
int content_put(int store_fd, const void *data, size_t len, struct git_id *id);
/* A file's bytes, by reflink where possible, or a link's target. */
int content_put_node(int store_fd, struct node node, const struct file_state *state,
                     struct git_id *id);

/* Both fail with -EBADMSG if it is missing or damaged. */
int content_read(int store_fd, const struct git_id *id, struct buf *out, size_t limit);
int content_open(int store_fd, const struct git_id *id);
