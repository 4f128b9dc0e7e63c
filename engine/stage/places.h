/* What the files behind swap.h share: where an operation's versions lie, and a pass over them. */
#pragma once

#include <stdatomic.h>

#include "engine/stage/swap.h"

/* The names that one operation works with. */
struct places {
    struct step *step;
    struct cursor host_dirs, anchor_dirs, upper_dirs;
    uint32_t layer;
    struct buf sibling;
    struct slot slot_name;
    struct node host, slot, holder; /* the holder is the slot or the sibling */
};

void places_clear(struct places *places);
#define AUTO_PLACES __attribute__((cleanup(places_clear)))
#define PLACES_INIT(of)                                                                            \
    {                                                                                              \
        .step = (of), .layer = UINT32_MAX                                                          \
    }

void places_go_to(struct places *places, const struct op *op);

/* Whether the disk is failing or full, as against something being in one file's way. */
bool step_error_is_fatal(int result);
int step_skip_or_fail(const struct step *step, struct op *op, int result, struct error *err);

enum pass_files {
    FILES_REMOVED = 1,
    FILES_WRITTEN = 2
};

/* One kind of work on the files of a step. No file depends on another, so threads share them. */
struct file_pass {
    struct step *step;
    unsigned files; /* enum pass_files */
    int (*work)(const void *data, struct places *places, struct op *op);
    const void *data;
    atomic_size_t unreported;
    struct op *_Atomic failed;
};

int file_pass_run(struct file_pass *pass, struct error *err);
