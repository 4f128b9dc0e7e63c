/* Spreads a loop over the processors, for work that is mostly system calls on separate files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Handles the items from `first` up to `end`. `on_caller` says that this is the thread which called
 * parallel_for. After a negative result no further range is started. */
typedef int parallel_work(void *data, size_t first, size_t end, bool on_caller);

/* Returns 0, or one of the negative results. A short loop starts no thread. */
int parallel_for(size_t count, parallel_work *work, void *data);
