/* Checks one entry's value and sets its field. Nothing here touches a file, so a stored policy
 * replays to what it was. */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/policy/settings.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define NAME_CHARACTERS LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum {
    MAX_ENTRIES = 100000
};

static const char *const access_names[] = { "cow", "ro", "ask", "rw", "ask-read", "hide" };
static const char *const net_names[] = { "ask", "none", "loopback", "bridged" };
static const char *const seccomp_names[] = { "standard", "minimal", "permissive" };

const char *policy_access_name(enum grant_access access)
{
    return access_names[access];
}

const char *policy_net_name(enum net_mode net)
{
    return net_names[net];
}

const char *policy_seccomp_name(enum seccomp_level level)
{
    return seccomp_names[level];
}

/* 0, 1, or -1 for neither. */
static int parse_switch(const char *value)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
    int index = text_find_word(words, ARRAY_LEN(words), value);
    return index < 0 ? -1 : index % 2;
}

static bool is_unlimited(const char *value)
{
    static const char *const words[] = { "none", "max", "unlimited", "-1", "" };
    return text_find_word(words, ARRAY_LEN(words), value) >= 0;
}

static bool parse_count(const char *value, uint64_t *count)
{
    size_t length = strlen(value);
    *count = strtoull(value, NULL, 10);
    return length && length <= 18 && strspn(value, DIGITS) == length;
}

static int set_choice(struct policy *policy, const struct setting *setting, const char *value,
                      struct error *err)
{
    const char *word = *value ? value : setting->initial;
    int index;
    if (setting->kind == SETTING_MODE) {
        index = text_find_word(access_names, GRANT_RW + 1, word);
        policy->mode = (enum grant_access)MAX(index, 0);
    } else if (setting->kind == SETTING_SECCOMP) {
        index = text_find_word(seccomp_names, ARRAY_LEN(seccomp_names), word);
        policy->seccomp = (enum seccomp_level)MAX(index, 0);
    } else {
        int enabled = parse_switch(word);
        index = text_find_word(net_names, ARRAY_LEN(net_names), word);
        if (enabled >= 0)
            index = enabled ? NET_BRIDGED : NET_NONE;
        policy->net = (enum net_mode)MAX(index, 0);
    }
    if (index < 0)
        return error_say(err, EINVAL, "'%s' is not one of %s", value, setting->argument);
    return 0;
}

static int set_limit(uint64_t *field, const struct setting *setting, const char *value,
                     struct error *err)
{
    *field = 0;
    if (is_unlimited(value))
        return 0;
    if (setting->kind == SETTING_DURATION)
        return units_parse_duration(value, field, err);
    if (setting->kind == SETTING_COUNT && !parse_count(value, field))
        return error_say(err, EINVAL, "'%s' is not a whole number", value);
    if (setting->kind == SETTING_SIZE) {
        bool is_rate = str_eq(setting->flag, "io") && str_ends(value, "/s");
        AUTO_FREE char *size = xstrndup(value, strlen(value) - (is_rate ? 2 : 0));
        if (units_parse_size(size, field, err) < 0)
            return -EINVAL;
    }
    if (*field >= setting->least)
        return 0;
    if (setting->kind == SETTING_SIZE)
        return error_say(err, EINVAL, "'%s' is less than %s; write it like 512M, or 'none'", value,
                         units_size(setting->least).text);
    return error_say(err, EINVAL, "'%s' is less than %" PRIu64 "; for no limit write 'none'", value,
                     setting->least);
}

static int set_cpus(struct policy_limits *limits, const char *value, struct error *err)
{
    limits->cpu_quota_us = limits->cpu_period_us = 0;
    if (is_unlimited(value))
        return 0;
    /* As seconds, the number is read with "." in every locale and comes back in thousandths. */
    size_t length = strspn(value, DIGITS ".");
    const char *unit = value + length + strspn(value + length, " ");
    AUTO_FREE char *number = xstrndup(value, length);
    uint64_t thousandths = 0;
    bool valid = (!*unit || str_eq(unit, "%")) && length < 8 &&
                 units_parse_duration(number, &thousandths, NULL) == 0;
    limits->cpu_period_us = 100000;
    limits->cpu_quota_us = *unit ? thousandths : thousandths * 100;
    if (!valid || limits->cpu_quota_us < 1000)
        return error_say(err, EINVAL, "'%s' is not a number of cores; write it like 2, 0.5 or 50%%",
                         value);
    return 0;
}

/* Of two grants of one path, policy_settle keeps the later. */
static void add_grant(struct policy *policy, enum grant_access access, const char *spelled,
                      const char *real)
{
    *ARRAY_PUSH(policy->grants, policy->grant_count) =
        (struct policy_grant){ access, xstrdup(real), xstrdup(spelled) };
}

static void add_fields(struct strv *fields, const char *text, size_t length)
{
    AUTO_FREE char *copy = xstrndup(text, length);
    char *rest = NULL;
    for (char *field = strtok_r(copy, ", ", &rest); field; field = strtok_r(NULL, ", ", &rest))
        strv_add(fields, field);
}

static int add_rule(struct policy *policy, bool allow, const char *value, struct error *err)
{
    size_t ops = strspn(value, LETTERS ",_-");
    const char *pattern = value[ops] == ':' ? value + ops + 1 : value;
    if (!*pattern)
        return error_say(err, EINVAL, "'%s' has no pattern; write it like unlink,rename:*.log",
                         value);
    struct policy_rule *rule = ARRAY_PUSH(policy->rules, policy->rule_count);
    rule->allow = allow;
    rule->pattern = xstrdup(pattern);
    add_fields(&rule->ops, value, pattern == value ? 0 : ops);
    static const char known[] =
        " read write create truncate unlink mkdir rmdir rename link symlink chmod times xattr ";
    for (size_t i = 0; i < rule->ops.count; i++) {
        AUTO_FREE char *word = xasprintf(" %s ", rule->ops.items[i]);
        if (!strstr(known, word))
            return error_say(err, EINVAL, "'%s' is no operation; they are:%s", rule->ops.items[i],
                             known);
    }
    return 0;
}

static bool parse_port(const char *text, uint16_t *port)
{
    uint64_t number = 0;
    bool valid = parse_count(text, &number) && number >= 1 && number <= UINT16_MAX;
    *port = (uint16_t)number;
    return valid;
}

static int add_port(struct policy *policy, const void *field, const char *value, struct error *err)
{
    bool inward = field == &policy->host_ports;
    uint16_t **ports = inward ? &policy->host_ports : &policy->publish_ports;
    size_t *count = inward ? &policy->host_port_count : &policy->publish_port_count;
    uint16_t port = 0;
    if (!parse_port(value, &port))
        return error_say(err, EINVAL, "'%s' is not a port from 1 to 65535", value);
    for (size_t i = 0; i < *count; i++)
        if ((*ports)[i] == port)
            return 0;
    *ARRAY_PUSH(*ports, *count) = port;
    return 0;
}

/* Catches what people paste by mistake; the gateway's own parser has the last word. */
static bool is_host(const char *text)
{
    const char *colon = strchr(text, ':'), *slash = strchr(text, '/');
    const char *star = strrchr(text, '*');
    uint16_t port = 0;
    return !text[strspn(text, LETTERS DIGITS "-_.*:[]/")] && *text != '.' && !strstr(text, "..") &&
           (!star || (star == text && strchr(".:", text[1]))) &&
           (!slash || isdigit((unsigned char)slash[1])) &&
           (!colon || colon != strrchr(text, ':') ||
            (colon != text && parse_port(colon + 1, &port)));
}

static int add_host(struct strv *hosts, const char *value, struct error *err)
{
    AUTO_FREE char *host = xstrdup(value);
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!is_host(host))
        return error_say(err, EINVAL,
                         "'%s' is not a host; write it like example.com, *.example.com:443 or "
                         "[::1]:80, in ASCII and with no scheme or path",
                         value);
    strv_add_owned(hosts, take_ptr(&host));
    return 0;
}

static bool is_url(const char *text)
{
    return strncasecmp(text, "http://", 7) == 0 || strncasecmp(text, "https://", 8) == 0;
}

static bool is_variable(const char *text)
{
    return *text && !text[strspn(text, NAME_CHARACTERS)];
}

static int check_key(const struct setting *setting, const char *value, struct error *err)
{
    AUTO_STRV struct strv fields = { 0 };
    add_fields(&fields, value, strlen(value));
    if (setting->kind == SETTING_KEY && is_variable(value))
        return 0;
    if (fields.count == 3 && is_variable(fields.items[0]) && is_variable(fields.items[1]) &&
        is_url(fields.items[2]))
        return 0;
    /* The value is not repeated: it may be the key itself. */
    return error_say(err, EINVAL, "expected the names of variables, as in %s", setting->argument);
}

static int add_env(struct strv *env, const char *value, struct error *err)
{
    size_t name = strspn(value, NAME_CHARACTERS ".-");
    if (!name || (value[name] && value[name] != '=' && !str_eq(value + name, "*")))
        return error_say(err, EINVAL, "'%.*s' is not NAME, PREFIX* or NAME=VALUE",
                         (int)strcspn(value + 1, "=") + 1, value);
    strv_add(env, value);
    return 0;
}

/* The value is "SOURCE:TARGET:ro" or "...:rw", and only the source may hold colons. */
static int add_bind(struct policy *policy, const char *value, const char *real, struct error *err)
{
    size_t length = strlen(value);
    const char *colon = length > 3 ? memrchr(value, ':', length - 3) : NULL;
    if (!colon || colon[1] != '/' || !real)
        return error_say(err, EINVAL, "'%s' is not SRC:DST[:ro]", value);
    *ARRAY_PUSH(policy->binds, policy->bind_count) = (struct policy_bind){
        .source = xstrdup(real),
        .target = xstrndup(colon + 1, strlen(colon + 1) - 3),
        .read_only = str_ends(value, ":ro"),
    };
    return 0;
}

static int set_field(struct policy *policy, const struct setting *setting, const char *value,
                     const char *real, struct error *err)
{
    void *field = (char *)policy + setting->offset;
    switch ((enum setting_kind)setting->kind) {
    case SETTING_TEXT:
    case SETTING_DIRECTORY:
    case SETTING_INNER_PATH:
        free(*(char **)field);
        *(char **)field = *value ? xstrdup(real ? real : value) : NULL;
        return 0;
    case SETTING_SWITCH: {
        int enabled = parse_switch(*value ? value : setting->initial);
        *(bool *)field = enabled == 1;
        return enabled < 0 ? error_say(err, EINVAL, "'%s' is neither true nor false", value) : 0;
    }
    case SETTING_COUNT:
    case SETTING_SIZE:
    case SETTING_DURATION: {
        bool is_wait = field == &policy->ask_timeout_ms && *value;
        if (is_wait && is_unlimited(value))
            return error_say(err, EINVAL, "a request cannot wait for ever; write it like 8h");
        int result = set_limit(field, setting, value, err);
        if (is_wait) /* a wait of nothing is a wait that was given */
            policy->ask_timeout_ms = MAX(policy->ask_timeout_ms, 1);
        return result;
    }
    case SETTING_CPUS:
        return set_cpus(field, value, err);
    case SETTING_MODE:
    case SETTING_NET:
    case SETTING_SECCOMP:
        return set_choice(policy, setting, value, err);
    case SETTING_GRANT:
        add_grant(policy, (enum grant_access)setting->offset, value, real ? real : value);
        return 0;
    case SETTING_RULE:
        return add_rule(policy, setting->offset, value, err);
    case SETTING_BIND:
        return add_bind(policy, value, real, err);
    case SETTING_ENV:
        return add_env(field, value, err);
    case SETTING_HOST:
        return add_host(field, value, err);
    case SETTING_PORT:
        return add_port(policy, field, value, err);
    case SETTING_KEY:
        return check_key(setting, value, err);
    case SETTING_INCLUDE:
    case SETTING_EXTENDS:
        return 0;
    case SETTING_KEY_ROUTE:
        if (check_key(setting, value, err) < 0)
            return -EINVAL;
        break;
    case SETTING_URL:
        if (!is_url(value))
            return error_say(err, EINVAL, "'%s' does not start with http:// or https://", value);
        break;
    case SETTING_LINES:
    case SETTING_HOME_PATH:
    case SETTING_TOOL_PATH:
    case SETTING_WORDS:
        break;
    }
    strv_add(field, value);
    return 0;
}

int setting_apply(struct policy *policy, const struct setting *setting, const char *value,
                  const char *real, const char *origin, struct error *err)
{
    if (policy->entry_count >= MAX_ENTRIES)
        return error_say(err, E2BIG, "a policy holds at most %d values", MAX_ENTRIES);
    if (setting->repeats && !*value && setting->kind != SETTING_LINES)
        return error_say(err, EINVAL, "the value is empty");
    int result = set_field(policy, setting, value, real, err);
    if (result < 0)
        return result;
    *ARRAY_PUSH(policy->entries, policy->entry_count) =
        (struct policy_entry){ setting, xstrdup(value), xstrdup(real), xstrdup(origin) };
    return 0;
}

static int compare_grants(const void *a, const void *b)
{
    const struct policy_grant *left = *(struct policy_grant *const *)a;
    const struct policy_grant *right = *(struct policy_grant *const *)b;
    int order = path_compare(left->path, right->path);
    return order ? order : (left > right) - (left < right);
}

static void sort_grants(struct policy *policy)
{
    size_t count = policy->grant_count;
    AUTO_FREE struct policy_grant *old = take_ptr(&policy->grants);
    AUTO_FREE struct policy_grant **sorted = xcalloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &old[i];
    qsort(sorted, count, sizeof *sorted, compare_grants);
    policy->grant_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (sorted[i + 1] && str_eq(sorted[i]->path, sorted[i + 1]->path)) {
            free(sorted[i]->path);
            free(sorted[i]->spelled);
        } else {
            *ARRAY_PUSH(policy->grants, policy->grant_count) = *sorted[i];
        }
    }
}

static int keep_key(struct policy *policy, const struct policy_entry *entry, struct error *err)
{
    AUTO_STRV struct strv fields = { 0 };
    add_fields(&fields, entry->value, strlen(entry->value));
    for (size_t i = policy->key_routes.count; fields.count == 1 && i-- > 0;) {
        const char *route = policy->key_routes.items[i];
        size_t name = strspn(route, NAME_CHARACTERS);
        if (name == strlen(entry->value) && str_starts(route, entry->value))
            add_fields(&fields, route + name, strlen(route + name));
    }
    if (fields.count != 3)
        return error_say(err, EINVAL,
                         "%s: the profile does not say where that key is used; write %s",
                         entry->origin, "KEY_VARIABLE,URL_VARIABLE,URL");
    size_t at = 0;
    while (at < policy->kept_key_count && !str_eq(policy->kept_keys[at].key_var, fields.items[0]))
        at++;
    if (at == policy->kept_key_count)
        ARRAY_PUSH(policy->kept_keys, policy->kept_key_count)->key_var = xstrdup(fields.items[0]);
    struct policy_key *key = &policy->kept_keys[at];
    free(key->url_var);
    free(key->url);
    key->url_var = xstrdup(fields.items[1]);
    key->url = xstrdup(fields.items[2]);
    return 0;
}

int policy_settle(struct policy *policy, struct error *err)
{
    sort_grants(policy);
    if (policy->limits.cpu_quota_us && !policy->limits.cpu_period_us)
        policy->limits.cpu_period_us = 100000;
    if (policy->limits.cpu_period_us > 1000000)
        return error_say(err, EINVAL, "cpu_period is in microseconds, and at most 1000000");
    for (size_t i = 0; i < policy->entry_count; i++)
        if (policy->entries[i].setting->kind == SETTING_KEY &&
            keep_key(policy, &policy->entries[i], err) < 0)
            return -EINVAL;
    return 0;
}
