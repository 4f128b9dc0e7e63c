/* What the host had at a path before the agent changed it, and the content it had. */
#pragma once

#include "engine/stage/stage.h"

/* A path as the scan finds it. */
struct sighting {
    const char *path;
    struct node host_node, upper_node;
    struct stat host_stat;
    struct file_state host, agent;
    const struct record *parent;
    bool parent_stirred; /* the host's directory has gone, or its names changed during the run */
};

/* The ledger's record, made if the run is open; else `*blank`, zeroed. */
struct record *baseline_find(struct stage_layer *layer, const struct sighting *seen,
                             struct record *blank);

/* The ledger's record, else the survey's, else NULL. */
const struct record *baseline_peek(struct stage_layer *layer, const char *path);

/* For a file that the host still has as recorded: asks git about it, and with `keep` makes sure
 * that its content outlives the host's next edit. */
void baseline_describe(struct stage_layer *layer, const struct sighting *seen,
                       struct record *record, bool keep);

/* Makes the host's present state the baseline. `node` is where to read its content. */
struct record *baseline_settle(struct stage_layer *layer, const char *path, struct node node,
                               const struct file_state *host);

/* Whether the node holds the base's content. False if that is not at hand. */
bool baseline_matches(const struct stage_layer *layer, const struct record *record,
                      struct node node, const struct file_state *state);

/* Appends a kept original; -ENOENT if there is none. Safe in any thread. */
int baseline_read(const struct stage *stage, const struct record *record, struct buf *out);

/* For the survey. */
struct record baseline_guess(const struct file_state *host, const struct record *parent,
                             int64_t since_ns);
uint64_t originals_append(int fd, struct node node, const struct file_state *state);
