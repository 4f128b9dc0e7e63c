/* The last scan of a sealed layer, kept so that looking again costs one call for each of the host's
 * entries that it rested on. Only we change a sealed upper directory, and recall_forget comes
 * first. */
#pragma once

#include "engine/stage/scan.h"

/* As scan_layer for everything, but leaves out `stale` and adds nothing to the ledger. */
int recall_scan(struct stage_layer *layer, struct scan *scan, struct error *err);
int recall_forget(const struct stage *stage, struct error *err);
/* The same between recall_forget and the first change. Returns false if it has nothing to go by. */
bool recall_last(struct stage_layer *layer, struct scan *scan);

/* For the scan: notes what the host has at `path`. A `listed` directory must keep its names too. */
void recall_witness(struct buf *rows, const char *path, const struct file_state *host, bool listed);
