#include "engine/gate/net/transfers.h"

#include "engine/base/mem.h"

struct watched {
    struct transfers *transfers;
    struct watch watch;
};

static void advance(struct transfers *transfers, curl_socket_t fd, int flags)
{
    int count = 0;
    curl_multi_socket_action(transfers->multi, fd, flags, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(transfers->multi, &count));) {
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        struct transfer *transfer = (void *)owner;
        CURLcode code = message->data.result;
        AUTO_FREE char *failure =
            code ? xstrdup(*transfer->detail ? transfer->detail : curl_easy_strerror(code)) : NULL;
        transfer->done(transfer->data, failure);
    }
}

static void socket_ready(void *data, uint32_t events)
{
    struct watched *watched = data;
    advance(watched->transfers, watched->watch.fd,
            (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *data, void *socket_data)
{
    (void)easy;
    struct transfers *transfers = data;
    struct watched *watched = socket_data;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            watch_stop(&watched->watch);
        free(watched);
        return 0;
    }
    if (!watched) {
        watched = xcalloc(1, sizeof *watched);
        watched->transfers = transfers;
        watch_start(&watched->watch, transfers->loop, fd, 0, socket_ready, watched);
        curl_multi_assign(transfers->multi, fd, watched);
    }
    watch_change(&watched->watch,
                 (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0));
    return 0;
}

static void timer_due(void *data)
{
    advance(data, CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *multi, long delay_ms, void *data)
{
    (void)multi;
    struct transfers *transfers = data;
    if (delay_ms < 0)
        timer_stop(&transfers->timer);
    else
        timer_start(&transfers->timer, transfers->loop, delay_ms, timer_due, transfers);
    return 0;
}

void transfer_prepare(struct transfer *transfer, struct transfers *transfers, const char *url,
                      const char *proxy)
{
    if (!transfers->multi) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        transfers->multi = curl_multi_init();
        curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
        curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
        curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, set_timer);
        curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
        /* On a shared connection, a paused stream's data would pile up in memory. */
        curl_multi_setopt(transfers->multi, CURLMOPT_PIPELINING, CURLPIPE_NOTHING);
    }
    CURL *easy = curl_easy_init();
    *transfer = (struct transfer){ .transfers = transfers, .easy = easy };
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy ? proxy : "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    const char *authorities = getenv("CURL_CA_BUNDLE");
    if (authorities || (authorities = getenv("SSL_CERT_FILE")))
        curl_easy_setopt(easy, CURLOPT_CAINFO, authorities);
}

void transfer_run(struct transfer *transfer, void (*done)(void *data, const char *failure),
                  void *data)
{
    transfer->done = done;
    transfer->data = data;
    curl_multi_add_handle(transfer->transfers->multi, transfer->easy);
}

void transfer_clear(struct transfer *transfer)
{
    if (!transfer->easy)
        return;
    curl_multi_remove_handle(transfer->transfers->multi, transfer->easy);
    curl_easy_cleanup(take_ptr(&transfer->easy));
}
