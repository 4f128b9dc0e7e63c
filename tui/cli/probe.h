/* What `doctor` and its probe program agree on. The hogs end at these bounds whatever happens. */
#pragma once

enum {
    PROBE_STOPPED = 42,
    PROBE_FORKS = 100,
    PROBE_MEGABYTES = 256,
    PROBE_CPU_PERCENT = 20 /* the share that it is given */
};
