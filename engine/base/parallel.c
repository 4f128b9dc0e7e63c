#include "engine/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "engine/base/mem.h"

#define RANGE_ITEMS 64
#define MAX_HELPERS 7 /* more would only wait for the file system's locks */

struct loop_share {
    parallel_work *work;
    void *data;
    size_t count;
    atomic_size_t next;
    atomic_int result;
};

static void take_ranges(struct loop_share *share, bool on_caller)
{
    for (size_t first;
         !share->result && (first = atomic_fetch_add(&share->next, RANGE_ITEMS)) < share->count;) {
        int result =
            share->work(share->data, first, MIN(first + RANGE_ITEMS, share->count), on_caller);
        if (result < 0)
            share->result = result;
    }
}

static void *help(void *share)
{
    take_ranges(share, false);
    return NULL;
}

int parallel_for(size_t count, parallel_work *work, void *data)
{
    struct loop_share share = { work, data, count };
    cpu_set_t cpus;
    if (count < 2 * RANGE_ITEMS || sched_getaffinity(0, sizeof cpus, &cpus) < 0) {
        take_ranges(&share, true);
        return share.result;
    }
    pthread_t helpers[MAX_HELPERS];
    size_t wanted = MIN(MIN((size_t)CPU_COUNT(&cpus), count / RANGE_ITEMS) - 1, MAX_HELPERS);
    size_t started = 0;
    /* Left alone, a new thread often waits on its parent's processor for longer than the work
     * takes. */
    pthread_attr_t elsewhere;
    pthread_attr_init(&elsewhere);
    CPU_CLR((size_t)sched_getcpu(), &cpus);
    pthread_attr_setaffinity_np(&elsewhere, sizeof cpus, &cpus);
    sigset_t all, before; /* signals are for the program's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started < wanted && pthread_create(&helpers[started], &elsewhere, help, &share) == 0)
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&elsewhere);
    take_ranges(&share, true);
    while (started)
        pthread_join(helpers[--started], NULL);
    return share.result;
}
