/* Looks names up as every other program on the host does, on threads of its own. Equal look-ups
 * share one, and an answer is kept for a few seconds. */
#pragma once

#include "engine/base/loop.h"
#include "engine/gate/net/target.h"

#define ADDRESSES_MAX 8

struct addresses {
    struct address items[ADDRESSES_MAX]; /* best first */
    size_t count;
};

struct resolver {
    struct loop *loop;
    struct watch finished;
    int notify_fd;
    struct name_entry *entries;
    size_t running;
};

struct lookup {
    struct name_entry *entry; /* NULL unless waiting */
    void (*done)(void *data, const struct addresses *found, const char *failure);
    void *data;
    struct lookup *prev, *next;
};

int resolver_init(struct resolver *resolver, struct loop *loop);

/* `done` may be called at once. `failure` is NULL when something was found. */
void resolver_find(struct resolver *resolver, struct lookup *lookup, const char *name,
                   void (*done)(void *data, const struct addresses *found, const char *failure),
                   void *data);
void resolver_cancel(struct lookup *lookup);
