/* Whether a target may be reached, and at which addresses: by the rules, else by asking. A name is
 * looked up only once it is allowed, and a private address needs a yes of its own. */
#pragma once

#include "engine/gate/net/gateway.h"

struct admission {
    /* Set by the caller. `done` may be called at once; a NULL refusal is a yes. */
    struct gateway *gateway;
    struct origin *origin;
    struct target target;
    bool granted;    /* a URL rule or a kept key names this very target */
    bool plain_http; /* a request that is not tunnelled */
    void (*done)(void *data, const struct refusal *refusal);
    void *data;

    /* After a yes, only these may be used. */
    const char *proxy; /* the host's; if NULL, `addresses` */
    struct addresses addresses;

    int64_t tag; /* not 0 while the user is being asked */
    struct target asked;
    struct lookup lookup;
    struct timer timer;
    struct admission *prev, *next;
};

void admission_start(struct admission *admission);
void admission_cancel(struct admission *admission);

/* The approval queue's notice. */
void admission_verdict(struct gateway *gateway, const cJSON *verdict);
