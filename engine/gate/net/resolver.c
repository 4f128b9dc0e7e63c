#include "engine/gate/net/resolver.h"

#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <utlist.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"

#define THREADS_MAX 32
#define KEEP_MS 5000

struct name_entry {
    struct resolver *resolver;
    char *name;
    enum {
        QUEUED,
        RUNNING, /* its thread owns `found` and `status` */
        KNOWN
    } state;
    struct addresses found;
    int status;
    struct lookup *waiting;
    struct timer expiry;
    struct name_entry *prev, *next;
};

static void *look_up(void *data)
{
    struct name_entry *entry = data;
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list = NULL;
    entry->status = getaddrinfo(entry->name, NULL, &hints, &list);
    /* Neither family may crowd out the other, since either may be the one that works. */
    size_t of_family[2] = { 0 };
    for (struct addrinfo *one = list; one; one = one->ai_next) {
        union endpoint endpoint = { 0 };
        memcpy(&endpoint, one->ai_addr, MIN(one->ai_addrlen, sizeof endpoint));
        if (of_family[one->ai_family == AF_INET]++ < ADDRESSES_MAX / 2)
            entry->found.items[entry->found.count++] = endpoint_address(&endpoint);
    }
    if (list)
        freeaddrinfo(list);
    io_write_all(entry->resolver->notify_fd, &data, sizeof data);
    return NULL;
}

static void forget(void *data)
{
    struct name_entry *entry = data;
    DL_DELETE(entry->resolver->entries, entry);
    free(entry->name);
    free(entry);
}

static void tell(const struct name_entry *entry, struct lookup *lookup)
{
    lookup->done(lookup->data, &entry->found, entry->status ? gai_strerror(entry->status) : NULL);
}

static void start_queued(struct resolver *resolver)
{
    struct name_entry *entry;
    DL_FOREACH (resolver->entries, entry) {
        if (entry->state != QUEUED || resolver->running == THREADS_MAX)
            continue;
        entry->state = RUNNING;
        resolver->running++;
        pthread_t thread;
        if (pthread_create(&thread, NULL, look_up, entry) == 0)
            pthread_detach(thread);
        else
            look_up(entry);
    }
}

static void finished(void *data, uint32_t events)
{
    (void)events;
    struct resolver *resolver = data;
    struct name_entry *entry = NULL;
    if (read(resolver->finished.fd, &entry, sizeof entry) != sizeof entry)
        return;
    entry->state = KNOWN;
    resolver->running--;
    timer_start(&entry->expiry, resolver->loop, entry->status ? 0 : KEEP_MS, forget, entry);
    while (entry->waiting) {
        struct lookup *lookup = entry->waiting;
        resolver_cancel(lookup);
        tell(entry, lookup);
    }
    start_queued(resolver);
}

int resolver_init(struct resolver *resolver, struct loop *loop)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    *resolver = (struct resolver){ .loop = loop, .notify_fd = ends[1] };
    return watch_start(&resolver->finished, loop, ends[0], EPOLLIN, finished, resolver);
}

void resolver_find(struct resolver *resolver, struct lookup *lookup, const char *name,
                   void (*done)(void *data, const struct addresses *found, const char *failure),
                   void *data)
{
    *lookup = (struct lookup){ .done = done, .data = data };
    struct name_entry *entry = resolver->entries;
    while (entry && !str_eq(entry->name, name))
        entry = entry->next;
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->resolver = resolver;
        entry->name = xstrdup(name);
        DL_APPEND(resolver->entries, entry);
        start_queued(resolver);
    }
    if (entry->state == KNOWN) {
        tell(entry, lookup);
        return;
    }
    lookup->entry = entry;
    DL_APPEND(entry->waiting, lookup);
}

void resolver_cancel(struct lookup *lookup)
{
    struct name_entry *entry = take_ptr(&lookup->entry);
    if (!entry)
        return;
    DL_DELETE(entry->waiting, lookup);
    if (entry->state == QUEUED && !entry->waiting)
        forget(entry);
}
