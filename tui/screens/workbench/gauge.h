/* The recent readings of one session's resource use. */
#pragma once

#include "sessions/api/metrics.h"

#define GAUGE_HISTORY 120

enum gauge_series {
    GAUGE_CPU,
    GAUGE_MEMORY,
    GAUGE_DISK, /* bytes a second, as is the network */
    GAUGE_NETWORK,
    GAUGE_SERIES
};

/* Starts zeroed. */
struct gauge {
    struct metrics latest;
    double history[GAUGE_SERIES][GAUGE_HISTORY]; /* oldest first */
    size_t count;
};

/* Takes what `reading` owns. */
void gauge_add(struct gauge *gauge, struct metrics *reading);
double gauge_peak(const struct gauge *gauge, enum gauge_series series);
void gauge_clear(struct gauge *gauge);
