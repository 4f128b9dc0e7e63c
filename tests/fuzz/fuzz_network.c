/* What the network gateway reads from a sandbox: requests, URLs, DNS queries and packets. */
#include "engine/base/mem.h"
#include "engine/gate/net/dns.h"
#include "engine/gate/net/host_rules.h"
#include "engine/gate/net/request.h"
#include "engine/gate/net/syn.h"

static void as_url(const char *text)
{
    AUTO_URL struct url url = { 0 }, again = { 0 };
    if (url_parse(&url, text) && (!url_parse(&again, url.text) || !url_same_origin(&url, &again) ||
                                  strpbrk(url.text, " \r\n")))
        abort();
}

static void as_request(const char *bytes, size_t size)
{
    struct request request;
    request_init(&request);
    for (ssize_t used = 1; size && used > 0 && !request.done; bytes += used, size -= (size_t)used)
        if ((used = request_feed(&request, bytes, MIN(size, 37))) < 0)
            break;
    AUTO_URL struct url url = { 0 };
    AUTO_BUF struct buf head = { 0 };
    if (request.head_done && url_parse(&url, buf_str(&request.target))) {
        request_write_head(&request, &url, &head);
        if (strstr(head.data, "\r\n\r\n") != head.data + head.len - 4)
            abort(); /* it would be two requests upstream */
    }
    request_clear(&request);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct ledger *ledger;
    if (!ledger)
        ledger = ledger_map(ledger_create());
    AUTO_BUF struct buf text = { 0 }, request = { 0 };
    buf_add(&text, data, size);
    buf_add_str(&request, "GET http://");
    buf_add(&request, data, size);
    buf_add_str(&request, "\r\n\r\n");
    as_request(buf_str(&text), size);
    as_request(request.data, request.len);
    as_url(request.data + strlen("GET "));
    struct error err;
    host_rule_parse(&(struct host_rule){ 0 }, buf_str(&text), &err);

    uint8_t reply[DNS_REPLY_MAX];
    struct syn syn = { .len = MIN(size, sizeof syn.packet) };
    memcpy(syn.packet, buf_str(&text), syn.len);
    syn_parse(&syn);
    return dns_reply(ledger, data, size, reply) > sizeof reply ? (abort(), 0) : 0;
}
