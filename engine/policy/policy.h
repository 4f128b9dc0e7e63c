/* What one session is granted, and where each part of that came from.
 *
 * A policy is the replay of an ordered list of entries, each a setting, a value and an origin.
 * The typed fields below are derived from that list and are read-only to everyone else; every
 * path in them is absolute. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cjson/cJSON.h>

#include "engine/base/error.h"
#include "engine/base/strv.h"
#include "engine/policy/plan.h"

#define POLICY_PROJECT_FILE ".holdfast.ini" /* in the project's root */
#define POLICY_USER_FILE "policy.ini"       /* in the configuration directory */

enum grant_access {
    GRANT_COW,
    GRANT_RO,
    GRANT_ASK,
    GRANT_RW,
    GRANT_ASK_READ, /* as GRANT_ASK, and reads are held too */
    GRANT_HIDE,
};

enum net_mode {
    NET_ASK,
    NET_NONE,
    NET_LOOPBACK,
    NET_BRIDGED,
};

struct policy_grant {
    enum grant_access access;
    char *path;    /* links resolved; no two grants share one */
    char *spelled; /* as it was given, made absolute; differs from `path` if it passes a link */
};

/* Settles a request under an ask root without asking: `--allow-path [OP,OP:]PATTERN`. */
struct policy_rule {
    bool allow;
    struct strv ops; /* empty: every operation */
    char *pattern;   /* as written, but for a leading `~`; if relative, then to the root */
};

struct policy_bind {
    char *source, *target;
    bool read_only;
};

/* An API key that stays outside. The view leaves `key_var` out; the gateway gives the agent a
 * placeholder in it and a local address in `url_var`, and forwards to `url` with the real key. */
struct policy_key {
    char *key_var, *url_var, *url;
};

/* Zero means that no limit was asked for. */
struct policy_limits {
    uint64_t memory_bytes;
    uint64_t cpu_quota_us, cpu_period_us; /* the period is set whenever the quota is */
    uint64_t pids;
    uint64_t io_bytes_per_s;
    uint64_t file_size_bytes;
    uint64_t open_files;
    uint64_t timeout_ms;
    uint64_t staged_bytes; /* staged and temporary files together */
    uint64_t record_bytes; /* the terminal recording */
};

/* One row of the table that gives flags, file keys and help. */
struct setting {
    const char *flag;    /* without dashes; NULL if only files can give it */
    const char *section; /* in a policy file */
    const char *key;
    const char *argument; /* for help, as in "PATH"; NULL for a switch, which takes no value */
    const char *help;
    const char *initial; /* the default as a person would write it, or NULL */
    bool repeats;        /* values add up; otherwise the last one wins */

    /* The rest is private to engine/policy. */
    int kind;
    size_t offset;
    uint64_t least; /* the smallest number that makes sense */
};

struct policy_entry {
    const struct setting *setting;
    char *value;  /* one value, with its paths made absolute */
    char *real;   /* what the path in `value` resolved to, or NULL */
    char *origin; /* "--flag", "FILE:LINE" or "default" */
};

struct policy {
    struct strv command;    /* as the user gave it; run policy_argv() */
    char *name;             /* NULL: unnamed */
    char *project;          /* links resolved */
    char *work_dir;         /* where the command starts, as seen inside */
    char *profile;          /* NULL: none */
    enum grant_access mode; /* of the project: cow, ro, ask or rw */

    struct policy_grant *grants; /* besides the project */
    size_t grant_count;
    struct policy_rule *rules; /* in rising precedence */
    size_t rule_count;
    char *approver;          /* a shell command; NULL: none */
    uint64_t ask_timeout_ms; /* 0: not given */

    enum net_mode net;
    struct strv allow_hosts; /* HOST[:PORT], *.SUFFIX[:PORT] or an address, in lower case */
    struct strv deny_hosts;  /* the same forms; refused without a prompt */
    struct strv quiet_hosts; /* noise: unless allowed, refused without a prompt and only counted */
    struct strv allow_http;  /* URL[:METHOD,METHOD] */
    uint16_t *host_ports, *publish_ports;
    size_t host_port_count, publish_port_count;
    bool quiet_random_ports;
    struct policy_key *kept_keys;
    size_t kept_key_count;

    struct strv env; /* NAME to pass on, PREFIX* for several, or NAME=VALUE; later ones win */

    struct policy_limits limits;
    enum seccomp_level seccomp;
    struct strv allow_syscalls, deny_syscalls;
    bool allow_nested;
    bool capture_output; /* record the command's output; true by default */

    char *rootfs; /* NULL: the listed parts of the host */
    struct policy_bind *binds;
    size_t bind_count;
    struct strv tmpfs; /* further private directories */

    /* What a profile says of its agent. Paths are relative to the home directory. */
    struct strv agent_commands; /* the commands that get `agent_args` */
    struct strv agent_args;     /* put after the command's name */
    struct strv persist;        /* kept between sessions */
    struct strv seed;           /* copied in from the real home */
    struct strv settings;       /* the same, but only with `seed_settings` */
    struct strv watch;          /* settings that run commands */
    struct strv key_routes;     /* KEY_VAR,URL_VAR,URL: what --keep-key KEY_VAR means */
    struct strv toolchains;     /* shown read-only */
    struct strv caches;         /* shown under a throw-away overlay */
    bool seed_settings;
    bool bare; /* no caches, no settings of git or registries, and no git directory outside */

    /* For the person to read before the launch, such as a project policy that is not trusted.
     * May hold untrusted text. Not stored. */
    struct strv notices;

    struct policy_entry *entries;
    size_t entry_count;
};

/* A flag as it stood on the command line, without dashes. A switch has a NULL value. */
struct policy_flag {
    const char *name, *value;
};

/* Gives the defaults. policy_clear() is also safe on a zeroed struct. */
void policy_init(struct policy *policy);
void policy_clear(struct policy *policy);
#define AUTO_POLICY __attribute__((cleanup(policy_clear)))

/* The table, in the order of help, with its length in *count. */
const struct setting *policy_settings(size_t *count);
const struct setting *policy_setting_for_flag(const char *flag);

/* Makes the final policy in a zeroed or initialised `policy`. It finds the project from `cwd`
 * (NULL: the current directory) and reads, in rising precedence, the user's settings, the profile,
 * the project's policy if trusted, --config and the flags. `command` ends with NULL, and may be
 * NULL. Clear the policy after a failure too. */
int policy_resolve(struct policy *policy, const struct policy_flag *flags, size_t flag_count,
                   char *const *command, const char *cwd, struct error *err);

/* Adds one flag on top of a final policy. Relative paths start from `cwd`. */
int policy_set(struct policy *policy, const char *flag, const char *value, const char *cwd,
               struct error *err);

/* Appends to `argv` what to execute for `command` (NULL: the policy's own): the command, with the
 * profile's arguments if it is the profile's agent. */
void policy_argv(const struct policy *policy, char *const *command, struct strv *argv);

/* The stored form. It holds the values of `--env NAME=VALUE`, so it is no part of any log.
 * policy_from_json() fills a zeroed or initialised policy and reads no policy file. */
cJSON *policy_to_json(const struct policy *policy);
int policy_from_json(struct policy *policy, const cJSON *json, struct error *err);

const char *policy_access_name(enum grant_access access);
const char *policy_net_name(enum net_mode net);
const char *policy_seccomp_name(enum seccomp_level level);
