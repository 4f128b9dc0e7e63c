#include "engine/gate/net/url.h"

#include <ctype.h>
#include <curl/curl.h>

#include "engine/base/mem.h"

static void drop_handle(CURLU **handle)
{
    curl_url_cleanup(*handle);
}

static char *part_of(CURLU *handle, CURLUPart part, unsigned flags)
{
    char *found = NULL;
    curl_url_get(handle, part, &found, flags);
    char *copy = xstrdup(found);
    curl_free(found);
    return copy;
}

bool url_parse(struct url *url, const char *text)
{
    *url = (struct url){ 0 };
    __attribute__((cleanup(drop_handle))) CURLU *handle = curl_url();
    if (curl_url_set(handle, CURLUPART_URL, text, CURLU_DISALLOW_USER) != CURLUE_OK)
        return false;
    AUTO_FREE char *scheme = part_of(handle, CURLUPART_SCHEME, 0);
    AUTO_FREE char *host = part_of(handle, CURLUPART_HOST, 0);
    AUTO_FREE char *port = part_of(handle, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    AUTO_FREE char *query = part_of(handle, CURLUPART_QUERY, 0);
    url->path = part_of(handle, CURLUPART_PATH, 0);
    url->secure = str_eq(scheme, "https");
    if (!host || !port || !url->path || !(url->secure || str_eq(scheme, "http")))
        return false;
    AUTO_FREE char *authority = xasprintf("%s:%s", host, port);
    if (!target_parse(&url->target, authority))
        return false;

    struct target shown = url->target;
    if (shown.port == (url->secure ? 443 : 80))
        shown.port = 0;
    AUTO_FREE char *origin = xasprintf("%s://%s", scheme, target_text(&shown).text);
    url->origin_len = strlen(origin);
    url->text = xasprintf("%s%s%s%s", origin, url->path, query ? "?" : "", query ? query : "");
    return true;
}

void url_clear(struct url *url)
{
    free(url->path);
    free(url->text);
    *url = (struct url){ 0 };
}

bool url_same_origin(const struct url *a, const struct url *b)
{
    return a->secure == b->secure && a->target.port == b->target.port &&
           str_eq(a->target.host, b->target.host);
}

/* Servers variously decode once or twice, split at a backslash, and cut a segment at ';'. */
static bool may_step_up(const char *path)
{
    AUTO_FREE char *plain = xstrdup(path);
    for (int pass = 0; pass < 2; pass++) {
        int len = 0;
        char *decoded = curl_easy_unescape(NULL, plain, 0, &len);
        bool whole = decoded && strlen(decoded) == (size_t)len;
        if (whole)
            memcpy(plain, decoded, (size_t)len + 1);
        curl_free(decoded);
        if (!whole)
            return true;
    }
    for (char *rest = plain, *segment; (segment = strsep(&rest, "/\\"));)
        if (str_eq(segment, "..") || str_starts(segment, "..;"))
            return true;
    return false;
}

bool url_within(const struct url *prefix, const struct url *url)
{
    size_t len = strlen(prefix->path);
    len -= str_ends(prefix->path, "/");
    return url_same_origin(prefix, url) && strncmp(url->path, prefix->path, len) == 0 &&
           (url->path[len] == '\0' || url->path[len] == '/') && !may_step_up(url->path);
}

static bool is_method_list(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalpha((unsigned char)*at) && !strchr("*, ", *at))
            return false;
    return *text;
}

int url_rules_add(struct url_rules *rules, const char *text, struct error *err)
{
    const char *colon = strrchr(text, ':');
    bool listed = colon && is_method_list(colon + 1);
    AUTO_FREE char *address = xstrndup(text, listed ? (size_t)(colon - text) : strlen(text));
    AUTO_FREE char *methods = xstrdup(listed ? colon + 1 : "GET,HEAD");
    struct url_rule rule = { 0 };
    if (!url_parse(&rule.prefix, address) || strchr(address, '?')) {
        url_clear(&rule.prefix);
        return error_say(err, EINVAL,
                         "'%.300s' is not an HTTP rule: write https://HOST/PATH:GET,POST", text);
    }
    for (char *at = methods; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    for (char *rest = methods, *method; (method = strsep(&rest, ", "));)
        if (*method)
            strv_add(&rule.methods, method);
    *ARRAY_PUSH(rules->items, rules->count) = rule;
    return 0;
}

bool url_rules_allow(const struct url_rules *rules, const char *method, const struct url *url)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct url_rule *rule = &rules->items[i];
        if ((strv_has(&rule->methods, method) || strv_has(&rule->methods, "*")) &&
            url_within(&rule->prefix, url))
            return true;
    }
    return false;
}
