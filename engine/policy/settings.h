/* Private to engine/policy: how a setting's text becomes an entry, and an entry a field. */
#pragma once

#include "engine/policy/policy.h"

enum setting_kind {
    /* One value each. */
    SETTING_TEXT,
    SETTING_SWITCH,
    SETTING_COUNT,
    SETTING_SIZE,
    SETTING_DURATION,
    SETTING_CPUS,
    SETTING_MODE,
    SETTING_NET,
    SETTING_SECCOMP,
    SETTING_DIRECTORY,
    SETTING_INNER_PATH,
    SETTING_INCLUDE,
    SETTING_EXTENDS,
    SETTING_GRANT, /* `offset` is the access */
    SETTING_RULE,  /* `offset` is whether it allows */
    SETTING_LINES,
    SETTING_HOME_PATH,
    SETTING_TOOL_PATH,
    SETTING_URL,
    SETTING_KEY,
    SETTING_KEY_ROUTE,
    /* Several may share a line, between commas. */
    SETTING_BIND,
    SETTING_ENV,
    SETTING_HOST,
    SETTING_PORT,
    SETTING_WORDS,
};

/* Where a value was written. */
struct source {
    const char *origin; /* "--flag" or "FILE:LINE" */
    const char *base;   /* relative paths start here */
    bool is_file;
    bool shared; /* the file serves every project, so a relative path may be missing */
};

/* Finds a file's key; the failure names the nearest valid one. */
int setting_for_key(const char *section, const char *key, const struct setting **out,
                    struct error *err);

/* Splits a list, resolves paths and applies each entry. The failure names the origin. */
int setting_add(struct policy *policy, const struct setting *setting, const char *value,
                const struct source *source, struct error *err);

/* Checks one entry, sets its field and records it. Touches no file. */
int setting_apply(struct policy *policy, const struct setting *setting, const char *value,
                  const char *real, const char *origin, struct error *err);

/* Makes a path absolute, with a leading `~` as the home directory. */
char *setting_path(const char *base, const char *path);

/* Derives what depends on several entries. */
int policy_settle(struct policy *policy, struct error *err);
