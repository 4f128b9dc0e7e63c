/* Callers on the proxy's port. A request is one of:
 *
 *   CONNECT host:port     a tunnel
 *   METHOD http://...     passed on, or made by us if a URL rule allows it
 *   METHOD https://...    made by us, if a URL rule allows it; also written /https://...
 *   METHOD /key/NAME/...  made by us, with that key */
#include "engine/gate/net/caller.h"

#include "engine/base/mem.h"

#define HEAD_DEADLINE_MS 10000
#define BODY_PAUSE_MS 300000
#define BACKLOG_MAX (256U << 10)

static void refuse(struct caller *caller, enum refusal_status status, const char *reason)
{
    struct refusal refusal = refusal_make(status, "%s", reason);
    caller_refuse(caller, &refusal);
}

static void too_slow(void *data)
{
    struct caller *caller = data;
    if (caller->request.head.len || caller->request.head_done)
        refuse(caller, REFUSAL_SLOW, "the request did not arrive in time");
    else
        caller_free(caller);
}

static void output_ready(void *data, uint32_t events)
{
    struct caller *caller = data;
    bool left = events & EPOLLRDHUP && !gateway_peer_inode(caller->gateway, caller->origin.fd);
    if (left || events & (EPOLLERR | EPOLLHUP) || !caller_flush(caller)) {
        caller_free(caller);
        return;
    }
    uint32_t listening = caller->watch.events & ~events & EPOLLRDHUP;
    caller_watch(caller, EPOLLERR | listening | (caller->out.len ? EPOLLOUT : 0), output_ready);
    if (!caller->out.len)
        fetch_resume(&caller->fetch);
}

static void send_soon(struct caller *caller)
{
    caller_watch(caller, caller->watch.events | EPOLLOUT, output_ready);
}

static void pass_head(void *data, int status, const struct strv *headers)
{
    struct caller *caller = data;
    bool bodiless = status == 204 || status == 304 || caller->request.parser.method == HTTP_HEAD;
    caller->answering = true;
    caller->chunked =
        !bodiless && caller->request.parser.http_minor && !header_find(headers, "Content-Length");
    buf_printf(&caller->out, "HTTP/1.1 %d %s\r\n", status,
               http_status_str((enum http_status)status));
    for (size_t i = 0; i < headers->count; i++)
        buf_printf(&caller->out, "%s\r\n", headers->items[i]);
    buf_printf(&caller->out, "%sConnection: close\r\n\r\n",
               caller->chunked ? "Transfer-Encoding: chunked\r\n" : "");
    send_soon(caller);
}

static bool pass_body(void *data, const char *bytes, size_t len)
{
    struct caller *caller = data;
    if (caller->out.len > BACKLOG_MAX)
        return false;
    if (caller->chunked && len)
        buf_printf(&caller->out, "%zx\r\n", len);
    buf_add(&caller->out, bytes, len);
    if (caller->chunked && len)
        buf_add_str(&caller->out, "\r\n");
    send_soon(caller);
    return true;
}

/* A response that breaks off gets no last chunk, so the client can tell. */
static void pass_end(void *data, const struct refusal *refusal)
{
    struct caller *caller = data;
    if (refusal && !caller->answering)
        refusal_write_http(refusal, &caller->out);
    else if (!refusal && caller->chunked)
        buf_add_str(&caller->out, "0\r\n\r\n");
    caller_close(caller);
}

static void start_fetch(struct caller *caller)
{
    static const struct fetch_ops ops = { pass_head, pass_body, pass_end };
    struct fetch *fetch = &caller->fetch;
    fetch->gateway = caller->gateway;
    fetch->origin = &caller->origin;
    fetch->method = xstrdup(caller->request.method);
    fetch->headers = caller->request.headers;
    fetch->body = caller->request.body;
    fetch->ops = &ops;
    fetch->data = caller;
    caller->request.headers = (struct strv){ 0 };
    caller->request.body = (struct buf){ 0 };
    timer_stop(&caller->timer);
    caller_watch(caller, EPOLLRDHUP | EPOLLERR, output_ready);
    fetch_start(fetch);
}

static void collect_body(struct caller *caller)
{
    if (caller->request.done) {
        start_fetch(caller);
        return;
    }
    if (header_find(&caller->request.headers, "Expect")) {
        buf_add_str(&caller->out, "HTTP/1.1 100 Continue\r\n\r\n");
        caller_flush(caller);
    }
    timer_start(&caller->timer, caller->gateway->loop, BODY_PAUSE_MS, too_slow, caller);
}

/* Returns the URL that a path on our own port stands for, or NULL. */
static char *expand_path(struct caller *caller, const char *path)
{
    if (str_starts(path, "/http://") || str_starts(path, "/https://"))
        return xstrdup(path + 1);
    for (size_t i = 0; i < caller->gateway->key_count; i++) {
        const struct kept_key *key = &caller->gateway->keys[i];
        AUTO_FREE char *prefix = xasprintf(KEY_PATH "%s", key->name);
        size_t len = strlen(prefix), base = strlen(key->url.text) - str_ends(key->url.text, "/");
        if (str_starts(path, prefix) && strchr("/?", path[len])) {
            caller->fetch.key = key;
            return xasprintf("%.*s%s", (int)base, key->url.text, path + len);
        }
    }
    return NULL;
}

static void route(struct caller *caller)
{
    struct gateway *gateway = caller->gateway;
    struct request *request = &caller->request;
    struct fetch *fetch = &caller->fetch;
    const char *wanted = request->target.data;
    if (request->parser.method == HTTP_CONNECT) {
        if (target_parse(&caller->target, wanted) && caller->target.port)
            caller_connect(caller);
        else
            refuse(caller, REFUSAL_MALFORMED, "CONNECT needs HOST:PORT, in ASCII");
        return;
    }
    if (str_starts(wanted, INNER_PROXY_URL "/")) /* from a client that ignores NO_PROXY */
        wanted += strlen(INNER_PROXY_URL);
    AUTO_FREE char *text = *wanted == '/' ? expand_path(caller, wanted) : xstrdup(wanted);
    if (!text || !url_parse(&fetch->url, text)) {
        refuse(caller, REFUSAL_MALFORMED, "this is a proxy, and needs an http:// or https:// URL");
        return;
    }
    caller->target = fetch->url.target;
    fetch->by_host = !fetch->url.secure && *wanted != '/' &&
                     !url_rules_allow(&gateway->http, request->method, &fetch->url);
    /* Bytes relayed to the host's proxy could hold a second request, for any host. */
    bool relayed =
        request->parser.upgrade || !upstream_for(&gateway->upstream, &caller->target, true);
    if (!fetch->by_host || !relayed) {
        collect_body(caller);
        return;
    }
    request_write_head(request, &fetch->url, &caller->relay.sides[0].pending);
    caller->relay.sides[1].mark_close = !request->parser.upgrade;
    caller_connect(caller);
}

/* What follows the head stays in the socket, for the relay. */
static void input_ready(void *data, uint32_t events)
{
    (void)events;
    struct caller *caller = data;
    struct request *request = &caller->request;
    char bytes[32768];
    ssize_t got = recv(caller->origin.fd, bytes, sizeof bytes, MSG_PEEK);
    if (got <= 0) {
        if (got == 0 || errno != EAGAIN)
            caller_free(caller);
        return;
    }
    bool had_head = request->head_done;
    ssize_t taken = request_feed(request, bytes, (size_t)got);
    recv(caller->origin.fd, bytes, (size_t)MAX(taken, 0), 0);
    if (taken == -E2BIG)
        refuse(caller, REFUSAL_LONG_HEAD, "the request's head is over 64 KiB");
    else if (taken == -EFBIG)
        refuse(caller, REFUSAL_LONG_BODY, "the request's body is over 64 MiB");
    else if (taken < 0)
        refuse(caller, REFUSAL_MALFORMED, "the request is not well-formed HTTP/1");
    else if (!had_head && request->head_done)
        route(caller);
    else if (request->done)
        start_fetch(caller);
    else if (had_head)
        timer_start(&caller->timer, caller->gateway->loop, BODY_PAUSE_MS, too_slow, caller);
}

void caller_read_request(struct caller *caller)
{
    request_init(&caller->request);
    timer_start(&caller->timer, caller->gateway->loop, HEAD_DEADLINE_MS, too_slow, caller);
    caller_watch(caller, EPOLLIN, input_ready);
}
