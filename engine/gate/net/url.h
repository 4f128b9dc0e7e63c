/* HTTP URLs in one spelling, and the --allow-http rules over them. */
#pragma once

#include "engine/base/error.h"
#include "engine/base/strv.h"
#include "engine/gate/net/target.h"

struct url {
    bool secure;
    struct target target; /* always has a port */
    char *path;           /* with "." and ".." folded */
    char *text;           /* the whole URL, rebuilt from the parts above and the query */
    size_t origin_len;    /* where the path begins in `text` */
};

/* Takes http and https, without credentials. Clear the URL after a failure too. */
bool url_parse(struct url *url, const char *text);
void url_clear(struct url *url);
#define AUTO_URL __attribute__((cleanup(url_clear)))

bool url_same_origin(const struct url *a, const struct url *b);
/* At or below `prefix` by whole segments, with nothing a server might read as a step up. */
bool url_within(const struct url *prefix, const struct url *url);

struct url_rule {
    struct url prefix;
    struct strv methods; /* upper case; "*" for all */
};

struct url_rules {
    struct url_rule *items;
    size_t count;
};

/* URL, for GET and HEAD; URL:METHOD,METHOD; or URL:* */
int url_rules_add(struct url_rules *rules, const char *text, struct error *err);
bool url_rules_allow(const struct url_rules *rules, const char *method, const struct url *url);
