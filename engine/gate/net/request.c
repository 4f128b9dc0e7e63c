#include "engine/gate/net/request.h"

#include <ctype.h>
#include <limits.h>

#include "engine/base/mem.h"

bool header_valid(const char *line)
{
    const unsigned char *at = (const unsigned char *)line;
    while (*at && (isalnum(*at) || strchr("!#$%&'*+-.^_`|~", *at)))
        at++;
    if (*at != ':' || at == (const unsigned char *)line)
        return false;
    for (; *at; at++)
        if ((*at < ' ' && *at != '\t') || *at == 0x7f)
            return false;
    return true;
}

const char *header_value(const char *line, const char *name)
{
    size_t len = strlen(name);
    if (strncasecmp(line, name, len) != 0 || line[len] != ':')
        return NULL;
    return line + len + 1 + strspn(line + len + 1, " \t");
}

const char *header_find(const struct strv *headers, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < headers->count && !value; i++)
        value = header_value(headers->items[i], name);
    return value;
}

bool header_among(const char *line, const char *const *names)
{
    for (; *names; names++)
        if (header_value(line, *names))
            return true;
    return false;
}

bool header_is_hop(const char *line)
{
    static const char *const names[] = {
        "Connection",         "Keep-Alive", "Proxy-Connection", "Proxy-Authorization",
        "Proxy-Authenticate", "TE",         "Upgrade",          "Transfer-Encoding",
        "HTTP2-Settings",     NULL
    };
    return header_among(line, names);
}

static int on_url(http_parser *parser, const char *data, size_t len)
{
    buf_add(&((struct request *)parser->data)->target, data, len);
    return 0;
}

static int on_body(http_parser *parser, const char *data, size_t len)
{
    buf_add(&((struct request *)parser->data)->body, data, len);
    return 0;
}

static int on_complete(http_parser *parser)
{
    ((struct request *)parser->data)->done = true;
    http_parser_pause(parser, 1);
    return 0;
}

static ssize_t run_parser(struct request *request, const char *data, size_t len)
{
    static const http_parser_settings settings = { .on_url = on_url,
                                                   .on_body = on_body,
                                                   .on_message_complete = on_complete };
    size_t taken = http_parser_execute(&request->parser, &settings, data, len);
    return request->parser.http_errno == HPE_OK || request->done ? (ssize_t)taken : -EBADMSG;
}

void request_init(struct request *request)
{
    *request = (struct request){ 0 };
    http_parser_init(&request->parser, HTTP_REQUEST);
    request->parser.data = request;
}

void request_clear(struct request *request)
{
    buf_clear(&request->head);
    buf_clear(&request->target);
    buf_clear(&request->body);
    strv_clear(&request->headers);
}

static bool finish_head(struct request *request)
{
    request->head_done = true;
    request->method = http_method_str((enum http_method)request->parser.method);
    char *rest = NULL;
    strtok_r(request->head.data, "\r\n", &rest);
    for (char *line; (line = strtok_r(NULL, "\r\n", &rest));) {
        if (!header_valid(line))
            return false;
        strv_add(&request->headers, line);
    }
    buf_clear(&request->head);
    return request->parser.http_major == 1 && request->target.len;
}

static ssize_t feed_head(struct request *request, const char *data, size_t len)
{
    struct buf *head = &request->head;
    size_t taken = 0;
    bool ended = false;
    while (taken < len && !ended) {
        char byte = data[taken++];
        bool after_return = head->len && head->data[head->len - 1] == '\r';
        if (byte == '\0' || after_return != (byte == '\n'))
            return -EBADMSG;
        if (head->len == REQUEST_HEAD_MAX)
            return -E2BIG;
        buf_add_char(head, byte);
        ended = head->len >= 4 && memcmp(head->data + head->len - 4, "\r\n\r\n", 4) == 0;
    }
    if (run_parser(request, data, taken) < 0 || (ended ? !finish_head(request) : request->done))
        return -EBADMSG;
    return (ssize_t)taken;
}

ssize_t request_feed(struct request *request, const char *data, size_t len)
{
    if (!len || request->done)
        return 0;
    if (!request->head_done)
        return feed_head(request, data, len);
    uint64_t announced = request->parser.content_length;
    if (announced != ULLONG_MAX && announced > REQUEST_BODY_MAX - request->body.len)
        return -EFBIG;
    ssize_t taken = run_parser(request, data, len);
    return request->body.len > REQUEST_BODY_MAX ? -EFBIG : taken;
}

void request_write_head(const struct request *request, const struct url *url, struct buf *out)
{
    const char *authority = strstr(url->text, "://") + 3, *path = url->text + url->origin_len;
    buf_printf(out, "%s %s HTTP/1.%d\r\nHost: %.*s\r\n", request->method, path,
               request->parser.http_minor ? 1 : 0, (int)(path - authority), authority);
    for (size_t i = 0; i < request->headers.count; i++) {
        const char *line = request->headers.items[i];
        /* The body and an upgraded stream pass as they are, so what frames them stays. */
        bool frames = header_value(line, "Transfer-Encoding") ||
                      (request->parser.upgrade && header_value(line, "Upgrade"));
        if (frames || !(header_is_hop(line) || header_value(line, "Host")))
            buf_printf(out, "%s\r\n", line);
    }
    buf_printf(out, "Connection: %s\r\n\r\n", request->parser.upgrade ? "Upgrade" : "close");
}
