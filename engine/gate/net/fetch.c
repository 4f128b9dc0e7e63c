#include "engine/gate/net/fetch.h"

#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/gate/net/request.h"

#define REDIRECTS_MAX 10

/* A key goes into these alone: a server may well quote any other header in an error. */
#define KEY_HEADERS "Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"

static void end_hop(struct fetch *fetch)
{
    transfer_clear(&fetch->transfer);
    curl_slist_free_all(take_ptr(&fetch->sent_headers));
    curl_slist_free_all(take_ptr(&fetch->pinned));
    strv_clear(&fetch->response);
    free(take_ptr(&fetch->location));
    fetch->status = 0;
    fetch->received = 0;
}

static void report(struct fetch *fetch, const struct refusal *refusal)
{
    cJSON *fields = report_fields(fetch->origin);
    /* A query often carries a token. */
    AUTO_FREE char *shown = xstrndup(fetch->url.text, MIN(strcspn(fetch->url.text, "?"), 1024));
    report_add_target(fields, &fetch->url.target);
    json_set_str(fields, "method", fetch->method);
    json_set_str(fields, "url", shown);
    if (fetch->status)
        json_set_int(fields, "answer", fetch->status);
    json_set_int(fields, "sent", fetch->transfer.easy ? (int64_t)fetch->body.len : 0);
    json_set_int(fields, "received", (int64_t)fetch->received);
    report_outcome(&fetch->gateway->reporter, "http", fields, refusal);
}

void fetch_clear(struct fetch *fetch)
{
    if (fetch->transfer.easy) /* cut short, which must not keep it out of the log */
        report(fetch, NULL);
    admission_cancel(&fetch->admission);
    end_hop(fetch);
    free(take_ptr(&fetch->method));
    url_clear(&fetch->url);
    strv_clear(&fetch->headers);
    buf_clear(&fetch->body);
}

static void finish(struct fetch *fetch, const struct refusal *refusal)
{
    report(fetch, refusal);
    end_hop(fetch);
    fetch->ops->done(fetch->data, refusal);
}

static void fail(struct fetch *fetch, const char *why)
{
    struct refusal refusal = refusal_make(REFUSAL_UNREACHABLE, "the request to %s failed: %s",
                                          fetch->url.target.host, why);
    finish(fetch, &refusal);
}

static void drop_headers(struct fetch *fetch, const char *const *names)
{
    for (size_t i = fetch->headers.count; i-- > 0;)
        if (header_among(fetch->headers.items[i], names))
            strv_remove(&fetch->headers, i);
}

static void follow(struct fetch *fetch)
{
    char *absolute = NULL;
    curl_easy_getinfo(fetch->transfer.easy, CURLINFO_REDIRECT_URL, &absolute);
    AUTO_URL struct url next = { 0 };
    if (!absolute || !url_parse(&next, absolute)) {
        fail(fetch, "it redirects to something other than an HTTP URL");
        return;
    }
    if (++fetch->redirects > REDIRECTS_MAX) {
        fail(fetch, "too many redirects");
        return;
    }
    report(fetch, NULL);
    if (!url_same_origin(&next, &fetch->url))
        drop_headers(fetch, (const char *const[]){ KEY_HEADERS, "Cookie", NULL });
    if (fetch->status == 303 ? !str_eq(fetch->method, "HEAD")
                             : fetch->status < 303 && str_eq(fetch->method, "POST")) {
        free(fetch->method);
        fetch->method = xstrdup("GET");
        buf_clear(&fetch->body);
        drop_headers(fetch, (const char *const[]){ "Content-Type", "Content-Encoding", NULL });
    }
    end_hop(fetch);
    url_clear(&fetch->url);
    fetch->url = next;
    next = (struct url){ 0 };
    fetch_start(fetch);
}

static void transferred(void *data, const char *failure)
{
    struct fetch *fetch = data;
    if (fetch->response_max && fetch->received > fetch->response_max)
        fail(fetch, "the response is too large");
    else if (failure)
        fail(fetch, failure);
    else if (fetch->location)
        follow(fetch);
    else if (!fetch->status)
        fail(fetch, "the response's head was cut short");
    else
        finish(fetch, NULL);
}

static void head_ended(struct fetch *fetch)
{
    long status = 0;
    curl_easy_getinfo(fetch->transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
        strv_clear(&fetch->response);
        return;
    }
    fetch->status = (int)status;
    bool moved = (status >= 301 && status <= 303) || status == 307 || status == 308;
    if (moved && !fetch->by_host)
        fetch->location = xstrdup(header_find(&fetch->response, "Location"));
    if (!fetch->location)
        fetch->ops->head(fetch->data, fetch->status, &fetch->response);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *data)
{
    struct fetch *fetch = data;
    AUTO_FREE char *line = xstrndup(bytes, size * count);
    line[strcspn(line, "\r\n")] = '\0';
    if (fetch->status) /* a trailer */
        return size * count;
    if (!*line)
        head_ended(fetch);
    else if (header_valid(line) && !header_is_hop(line))
        strv_add(&fetch->response, line);
    return fetch->response.count > 1024 ? 0 : size * count;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *data)
{
    struct fetch *fetch = data;
    size_t len = size * count;
    if (!fetch->location && !fetch->ops->body(fetch->data, bytes, len))
        return CURL_WRITEFUNC_PAUSE;
    fetch->received += len;
    fetch->gateway->ledger->traffic.received += len;
    return fetch->response_max && fetch->received > fetch->response_max ? 0 : len;
}

void fetch_resume(struct fetch *fetch)
{
    if (fetch->transfer.easy)
        curl_easy_pause(fetch->transfer.easy, CURLPAUSE_CONT);
}

static bool key_applies(const struct fetch *fetch)
{
    return fetch->key && url_within(&fetch->key->url, &fetch->url) &&
           !str_eq(fetch->method, "TRACE");
}

/* The line as libcurl wants it, with the real key where the placeholder is the whole credential. */
static char *outgoing_header(const struct fetch *fetch, const char *line)
{
    int name_len = (int)strcspn(line, ":");
    const char *value = line + name_len + 1 + strspn(line + name_len + 1, " \t");
    if (!*value)
        return xasprintf("%.*s;", name_len, line);
    const char *token = value + (strncasecmp(value, "Bearer ", 7) == 0 ? 7 : 0);
    if (key_applies(fetch) && header_among(line, (const char *const[]){ KEY_HEADERS, NULL }) &&
        str_eq(token, fetch->key->placeholder))
        return xasprintf("%.*s%s", (int)(token - line), line, fetch->key->secret);
    return xstrdup(line);
}

static void set_headers(struct fetch *fetch)
{
    /* The overrides would have a server take an allowed request for another one. */
    static const char *const ours[] = { "Host", "Content-Length", "Expect", NULL };
    static const char *const overrides[] = { "X-HTTP-Method-Override", "X-HTTP-Method",
                                             "X-Method-Override",      "X-Original-URL",
                                             "X-Rewrite-URL",          NULL };
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    if (!header_find(&fetch->headers, "Content-Type"))
        list = curl_slist_append(list, "Content-Type:");
    for (size_t i = 0; i < fetch->headers.count; i++) {
        const char *line = fetch->headers.items[i];
        if (header_is_hop(line) || header_among(line, ours) ||
            (!fetch->by_host && header_among(line, overrides)))
            continue;
        AUTO_FREE char *outgoing = outgoing_header(fetch, line);
        list = curl_slist_append(list, outgoing);
    }
    fetch->sent_headers = list;
    curl_easy_setopt(fetch->transfer.easy, CURLOPT_HTTPHEADER, list);
}

static void pin_addresses(struct fetch *fetch)
{
    const struct addresses *checked = &fetch->admission.addresses;
    AUTO_BUF struct buf entry = { 0 };
    buf_add_str(&entry, target_text(&fetch->url.target).text);
    for (size_t i = 0; i < checked->count; i++) {
        struct target one = target_of(&checked->items[i], 0);
        buf_printf(&entry, "%c%s", i ? ',' : ':', target_text(&one).text);
    }
    fetch->pinned = curl_slist_append(NULL, entry.data);
    curl_easy_setopt(fetch->transfer.easy, CURLOPT_RESOLVE, fetch->pinned);
}

static void admitted(void *data, const struct refusal *refusal)
{
    struct fetch *fetch = data;
    if (refusal) {
        finish(fetch, refusal);
        return;
    }
    const char *proxy = fetch->admission.proxy;
    transfer_prepare(&fetch->transfer, &fetch->gateway->transfers, fetch->url.text, proxy);
    CURL *easy = fetch->transfer.easy;
    if (!proxy && !fetch->url.target.is_address)
        pin_addresses(fetch);
    set_headers(fetch);
    if (str_eq(fetch->method, "HEAD")) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    } else if (fetch->body.len || *fetch->method == 'P') {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, (long)fetch->body.len);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buf_str(&fetch->body));
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, fetch->method);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    fetch->gateway->ledger->traffic.sent += fetch->body.len;
    transfer_run(&fetch->transfer, transferred, fetch);
}

static void refuse(struct fetch *fetch)
{
    int len = (int)MIN(strcspn(fetch->url.text, "?'"), 400);
    struct refusal refusal = refusal_make(REFUSAL_DENIED, "%s%s %.*s is not allowed",
                                          fetch->redirects ? "the redirect to " : "", fetch->method,
                                          len, fetch->url.text);
    snprintf(refusal.fix, sizeof refusal.fix, "--allow-http '%.*s:%s'", len, fetch->url.text,
             fetch->method);
    finish(fetch, &refusal);
}

void fetch_start(struct fetch *fetch)
{
    gateway_identify(fetch->gateway, fetch->origin);
    if (!fetch->by_host && !key_applies(fetch) &&
        !url_rules_allow(&fetch->gateway->http, fetch->method, &fetch->url)) {
        refuse(fetch);
        return;
    }
    fetch->admission = (struct admission){ .gateway = fetch->gateway,
                                           .origin = fetch->origin,
                                           .target = fetch->url.target,
                                           .granted = !fetch->by_host,
                                           .plain_http = !fetch->url.secure,
                                           .done = admitted,
                                           .data = fetch };
    admission_start(&fetch->admission);
}
