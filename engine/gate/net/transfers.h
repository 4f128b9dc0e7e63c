/* Runs libcurl transfers on our loop, sharing their connections. */
#pragma once

#include <curl/curl.h>

#include "engine/base/loop.h"

#define CONNECT_TIMEOUT_MS 30000

struct transfers {
    struct loop *loop;
    CURLM *multi; /* made by the first transfer */
    struct timer timer;
};

struct transfer {
    struct transfers *transfers;
    CURL *easy; /* NULL while idle */
    char detail[CURL_ERROR_SIZE];
    void (*done)(void *data, const char *failure); /* NULL for success */
    void *data;
};

/* Makes `transfer->easy`, for `url` through `proxy` (NULL: none). Set further options, then run. */
void transfer_prepare(struct transfer *transfer, struct transfers *transfers, const char *url,
                      const char *proxy);
void transfer_run(struct transfer *transfer, void (*done)(void *data, const char *failure),
                  void *data);
/* Not from within one of libcurl's own callbacks; `done` is none. */
void transfer_clear(struct transfer *transfer);
