#include "engine/gate/net/refusal.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"

struct refusal refusal_make(enum refusal_status status, const char *fmt, ...)
{
    struct refusal refusal = { .status = status };
    va_list args;
    va_start(args, fmt);
    vsnprintf(refusal.reason, sizeof refusal.reason, fmt, args);
    va_end(args);
    return refusal;
}

void refusal_write_text(const struct refusal *refusal, struct buf *out)
{
    AUTO_FREE char *text =
        xasprintf("%s%s%s", refusal->reason, *refusal->fix ? "; the user can allow it with " : "",
                  refusal->fix);
    text_add_visible(out, text, strlen(text), "");
}

/* Of a refused CONNECT most clients show only the status line, so the words are there too. */
void refusal_write_http(const struct refusal *refusal, struct buf *out)
{
    AUTO_BUF struct buf text = { 0 };
    buf_add_str(&text, "Holdfast: ");
    refusal_write_text(refusal, &text);
    buf_printf(out,
               "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\n"
               "Content-Length: %zu\r\nConnection: close\r\n\r\n%s\n",
               refusal->status, text.data, text.len + 1, text.data);
}

static void add_number(struct buf *out, size_t number)
{
    buf_add(out, &(uint32_t){ htonl((uint32_t)number) }, sizeof(uint32_t));
}

/* A version line and SSH_MSG_DISCONNECT (RFC 4253, sections 6 and 11.1), whose text ssh prints. */
static void write_ssh(const struct refusal *refusal, struct buf *out)
{
    enum {
        DISCONNECT = 1,
        HOST_NOT_ALLOWED = 1,
        BLOCK = 8
    };
    AUTO_BUF struct buf text = { 0 };
    buf_add_str(&text, "Holdfast: ");
    refusal_write_text(refusal, &text);
    size_t payload = 1 + 4 + 4 + text.len + 4, padding = 2 * BLOCK - (4 + 1 + payload) % BLOCK;
    buf_add_str(out, "SSH-2.0-Holdfast\r\n");
    add_number(out, 1 + payload + padding);
    buf_add_char(out, (char)padding);
    buf_add_char(out, DISCONNECT);
    add_number(out, HOST_NOT_ALLOWED);
    add_number(out, text.len);
    buf_add(out, text.data, text.len);
    add_number(out, 0);
    buf_add(out, (char[2 * BLOCK]){ 0 }, padding);
}

void refusal_write_for(const struct refusal *refusal, const char *greeting, size_t len,
                       struct buf *out)
{
    static const char tls_access_denied[] = { 21, 3, 3, 0, 2, 2, 49 };
    if (len >= 4 && memcmp(greeting, "SSH-", 4) == 0)
        write_ssh(refusal, out);
    else if (memmem(greeting, len, " HTTP/1.", 8))
        refusal_write_http(refusal, out);
    else if (len >= 2 && greeting[0] == 22 && greeting[1] == 3 && refusal->status == REFUSAL_DENIED)
        buf_add(out, tls_access_denied, sizeof tls_access_denied);
}
