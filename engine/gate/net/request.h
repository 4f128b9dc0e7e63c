/* An HTTP request from the sandbox. Stricter than http-parser, which lets bare line feeds, folded
 * lines and "Name :" pass; nothing of a head is sent on but through request_write_head. */
#pragma once

#include <http_parser.h>
#include <stdbool.h>
#include <sys/types.h>

#include "engine/base/buf.h"
#include "engine/base/strv.h"
#include "engine/gate/net/url.h"

#define REQUEST_HEAD_MAX (64U << 10)
#define REQUEST_BODY_MAX (64U << 20)

struct request {
    http_parser parser;
    struct buf head;
    bool head_done, done;

    /* Once the head is done. */
    const char *method;
    struct buf target;
    struct strv headers; /* "Name: value" */
    struct buf body;     /* decoded */
};

void request_init(struct request *request);
void request_clear(struct request *request);

/* Returns how many bytes it took, never going past the end of the head in one call; or -EBADMSG,
 * -E2BIG for the head, -EFBIG for the body. */
ssize_t request_feed(struct request *request, const char *data, size_t len);

/* Appends a fresh head that asks the server at `url` for this one request. */
void request_write_head(const struct request *request, const struct url *url, struct buf *out);

/* Lines of the form "Name: value". */
bool header_valid(const char *line);
const char *header_value(const char *line, const char *name); /* NULL for another name */
const char *header_find(const struct strv *headers, const char *name);
bool header_among(const char *line, const char *const *names); /* `names` ends with NULL */
bool header_is_hop(const char *line); /* concerns one connection, so is not passed on */
