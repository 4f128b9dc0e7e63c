/* Requests that come through the supervisor, from code guests, and are answered in one piece. */
#include "engine/gate/net/fetch.h"

#include <ctype.h>

#include "engine/base/mem.h"
#include "engine/gate/net/request.h"

#define RESPONSE_MAX (32U << 20)

struct whole_fetch {
    struct fetch fetch;
    struct origin origin;
    int64_t tag;
    cJSON *reply;
    struct buf body;
};

static void keep_head(void *data, int status, const struct strv *headers)
{
    struct whole_fetch *whole = data;
    json_set_int(whole->reply, "status", status);
    json_set_str(whole->reply, "url", whole->fetch.url.text);
    json_set_strv(whole->reply, "headers", headers->items);
}

static bool keep_body(void *data, const char *bytes, size_t len)
{
    buf_add(&((struct whole_fetch *)data)->body, bytes, len);
    return true;
}

static void answer(void *data, const struct refusal *refusal)
{
    struct whole_fetch *whole = data;
    json_set_int(whole->reply, "tag", whole->tag);
    if (refusal) {
        buf_truncate(&whole->body, 0);
        refusal_write_text(refusal, &whole->body);
        json_set_int(whole->reply, "code",
                     refusal->status == REFUSAL_DENIED      ? EACCES
                     : refusal->status == REFUSAL_MALFORMED ? EINVAL
                                                            : EIO);
    }
    channel_send(whole->fetch.gateway->control, whole->reply,
                 &(struct payload){ .data = whole->body.data, .len = whole->body.len });
    fetch_clear(&whole->fetch);
    buf_clear(&whole->body);
    free(whole);
}

static const char *find_fault(struct fetch *fetch, const char *url)
{
    size_t len = 0;
    for (; isalpha((unsigned char)fetch->method[len]); len++)
        fetch->method[len] = (char)toupper((unsigned char)fetch->method[len]);
    if (!len || len > 32 || fetch->method[len] || str_eq(fetch->method, "CONNECT"))
        return "that is no HTTP method";
    for (size_t i = 0; i < fetch->headers.count; i++)
        if (!header_valid(fetch->headers.items[i]))
            return "a header is not of the form 'Name: value' on one line";
    return url_parse(&fetch->url, url) ? NULL : "that is no http:// or https:// URL";
}

void fetch_for_supervisor(struct gateway *gateway, struct message *message)
{
    static const struct fetch_ops ops = { keep_head, keep_body, answer };
    struct whole_fetch *whole = xcalloc(1, sizeof *whole);
    whole->origin.fd = -1;
    whole->tag = json_int(message->json, "tag", 0);
    whole->reply = message_new("fetched");
    whole->fetch = (struct fetch){ .gateway = gateway,
                                   .origin = &whole->origin,
                                   .method = xstrdup(json_str(message->json, "method", "GET")),
                                   .response_max = RESPONSE_MAX,
                                   .ops = &ops,
                                   .data = whole };
    json_strv(message->json, "headers", &whole->fetch.headers);
    buf_add(&whole->fetch.body, message->data, message->len);
    const char *fault = find_fault(&whole->fetch, json_str(message->json, "url", ""));
    if (fault) {
        struct refusal refusal = refusal_make(REFUSAL_MALFORMED, "%s", fault);
        answer(whole, &refusal);
    } else {
        fetch_start(&whole->fetch);
    }
}
