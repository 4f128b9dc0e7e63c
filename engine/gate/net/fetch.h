/* A request that the gateway makes itself, so it sees the method and the URL, and can add a key.
 * The response streams. Each redirect is a new request, checked afresh. */
#pragma once

#include "engine/gate/net/admission.h"

struct fetch_ops {
    void (*head)(void *data, int status, const struct strv *headers);
    /* False: no room now, and the same bytes come again after fetch_resume. */
    bool (*body)(void *data, const char *bytes, size_t len);
    /* Last, and possibly at once; only here may the fetch be cleared. NULL is success. */
    void (*done)(void *data, const struct refusal *refusal);
};

struct fetch {
    /* Set by the caller; the fetch owns the method, URL, headers and body. */
    struct gateway *gateway;
    struct origin *origin;
    char *method;
    struct url url;
    struct strv headers;
    struct buf body;
    const struct kept_key *key; /* allows what is under its URL, and is added to it */
    bool by_host;          /* checked as a connection is, and redirects are left to the client */
    uint64_t response_max; /* 0: no limit */
    const struct fetch_ops *ops;
    void *data;

    struct admission admission;
    struct transfer transfer;
    struct curl_slist *sent_headers, *pinned;
    struct strv response;
    int status; /* 0 until the response's head is whole */
    char *location;
    int redirects;
    uint64_t received;
};

void fetch_start(struct fetch *fetch);
void fetch_resume(struct fetch *fetch);
void fetch_clear(struct fetch *fetch);

/* The supervisor's `fetch` message. */
void fetch_for_supervisor(struct gateway *gateway, struct message *message);
