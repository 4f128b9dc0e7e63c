/* Every setting, described once: flags, file keys, help and `holdfast policy` read these rows. */
#include "engine/policy/settings.h"

#include "engine/base/ini.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"

#define ONE(type, field) .kind = SETTING_##type, .offset = offsetof(struct policy, field)
#define MANY(type, field) ONE(type, field), .repeats = true
#define EACH(type, variant) .kind = SETTING_##type, .offset = (variant), .repeats = true

static const struct setting settings[] = {
    { "name", "sandbox", "name", "NAME", "Name the session", ONE(TEXT, name) },
    { "project", "sandbox", "project", "DIR", "The project (default: this git work tree)",
      ONE(DIRECTORY, project) },
    { "profile", "sandbox", "profile", "NAME", "An agent's profile, or none (default: by command)",
      ONE(TEXT, profile) },
    { "config", "sandbox", "include", "FILE", "Read a policy file", EACH(INCLUDE, 0) },
    { "mode", "sandbox", "mode", "cow|ro|ask|rw", "Access to the project", "cow", ONE(MODE, mode) },

    { "cow", "files", "cow", "PATH", "Show a directory and stage changes to it",
      EACH(GRANT, GRANT_COW) },
    { "ro", "files", "ro", "PATH", "Show a path read-only", EACH(GRANT, GRANT_RO) },
    { "ask", "files", "ask", "PATH", "Show a path and ask before each change",
      EACH(GRANT, GRANT_ASK) },
    { "ask-read", "files", "ask_read", "PATH", "Show a path and ask before reads too",
      EACH(GRANT, GRANT_ASK_READ) },
    { "rw", "files", "rw", "PATH", "Let the command change a path directly",
      EACH(GRANT, GRANT_RW) },
    { "hide", "files", "hide", "PATH", "Hide a path", EACH(GRANT, GRANT_HIDE) },
    { "toolchain", "files", "toolchain", "PATH", "Show a path read-only if it exists",
      MANY(TOOL_PATH, toolchains) },
    { "cache", "files", "cache", "DIR", "Show a directory if it exists; drop changes to it",
      MANY(TOOL_PATH, caches) },
    { "bare", "files", "bare", NULL, "Leave out your caches, git and registry settings", "false",
      ONE(SWITCH, bare) },

    { "net", "sandbox", "enable_network", "ask|none|loopback|bridged", "Network access", "ask",
      ONE(NET, net) },
    { "allow-host", "network", "allow_host", "HOST[:PORT]", "Allow a host, or *.SUFFIX",
      MANY(HOST, allow_hosts) },
    { "deny-host", "network", "deny_host", "HOST[:PORT]", "Refuse a host without asking",
      MANY(HOST, deny_hosts) },
    { NULL, "network", "quiet_host", "HOST[:PORT]", "Unless allowed, refuse a host and only count",
      MANY(HOST, quiet_hosts) },
    { "allow-http", "network", "allow_http", "URL[:METHODS]", "Allow requests under a URL prefix",
      MANY(URL, allow_http) },
    { "host-port", "network", "host_port", "PORT", "Reach a port of the host's loopback",
      MANY(PORT, host_ports) },
    { "publish", "network", "publish", "PORT", "Show an inner port on the host's loopback",
      MANY(PORT, publish_ports) },
    { NULL, "network", "quiet_random_ports", NULL,
      "Do not offer listeners on ports that the kernel picks", "false",
      ONE(SWITCH, quiet_random_ports) },
    { "keep-key", "network", "keep_key", "VAR[,URL_VAR,URL]", "Keep an API key outside the sandbox",
      EACH(KEY, 0) },

    { "approver", "approvals", "approver", "CMD", "Answer requests by a command; status 0 allows",
      ONE(TEXT, approver) },
    { "ask-timeout", "approvals", "ask_timeout", "TIME", "Deny a request after this long",
      ONE(DURATION, ask_timeout_ms) },
    { "allow-path", "approvals", "allow_path", "[OPS:]PATTERN", "Allow changes without asking",
      EACH(RULE, true) },
    { "deny-path", "approvals", "deny_path", "[OPS:]PATTERN", "Deny changes without asking",
      EACH(RULE, false) },

    { "env", "execution", "env", "NAME[=VALUE]", "Pass or set a variable", MANY(ENV, env) },
    { "timeout", "execution", "timeout_seconds", "TIME", "End the session after this long",
      ONE(DURATION, limits.timeout_ms) },
    { NULL, "execution", "capture_output", NULL, "Record the command's output", "true",
      ONE(SWITCH, capture_output) },

    { "memory", "resources", "memory_limit", "SIZE", "Limit memory", ONE(SIZE, limits.memory_bytes),
      .least = 1 << 20 },
    { "cpus", "resources", "cpus", "N", "Limit CPU time to N cores, as in 1.5 or 50%",
      ONE(CPUS, limits) },
    { NULL, "resources", "cpu_quota", "MICROSECONDS", "Limit CPU time in each period",
      ONE(COUNT, limits.cpu_quota_us), .least = 1000 },
    { NULL, "resources", "cpu_period", "MICROSECONDS", "The period of cpu_quota (default: 100000)",
      ONE(COUNT, limits.cpu_period_us), .least = 1000 },
    { "pids", "resources", "max_pids", "N", "Limit processes and threads", ONE(COUNT, limits.pids),
      .least = 1 },
    { "io", "resources", "max_io", "SIZE", "Limit disk reads and writes, per second",
      ONE(SIZE, limits.io_bytes_per_s), .least = 1024 },
    { "max-file-size", "resources", "max_file_size", "SIZE", "Limit the size of a file",
      ONE(SIZE, limits.file_size_bytes), .least = 1 },
    { "max-open-files", "resources", "max_open_files", "N", "Limit each process's open files",
      ONE(COUNT, limits.open_files), .least = 4 },
    { "max-staged", "resources", "max_staged", "SIZE", "Limit staged and temporary files together",
      ONE(SIZE, limits.staged_bytes), .least = 4096 },
    { "max-record", "resources", "max_record", "SIZE", "Limit the terminal recording",
      ONE(SIZE, limits.record_bytes), .least = 4096 },

    { "seccomp", "sandbox", "seccomp_policy", "minimal|standard|permissive",
      "Which system calls work", "standard", ONE(SECCOMP, seccomp) },
    { "allow-syscall", "sandbox", "allow_syscall", "NAME", "Allow a system call beyond the level",
      MANY(WORDS, allow_syscalls) },
    { "deny-syscall", "sandbox", "deny_syscall", "NAME", "Refuse a system call",
      MANY(WORDS, deny_syscalls) },
    { "allow-nested", "sandbox", "allow_nested", NULL, "Let the command build its own sandbox",
      "false", ONE(SWITCH, allow_nested) },
    { "rootfs", "sandbox", "rootfs_path", "DIR", "Use a directory as the read-only root",
      ONE(DIRECTORY, rootfs) },
    { "bind", "sandbox", "bind_mounts", "SRC:DST[:ro]",
      "Show a path elsewhere; writable without :ro", EACH(BIND, 0) },
    { "tmpfs", "sandbox", "tmpfs", "DIR", "Put an empty, private directory at this inner path",
      MANY(TOOL_PATH, tmpfs) },
    { "work-dir", "sandbox", "work_dir", "DIR", "Start the command in this inner directory",
      ONE(INNER_PATH, work_dir) },

    { "seed-settings", "agent", "seed_settings", NULL, "Copy in your own settings for the agent",
      "false", ONE(SWITCH, seed_settings) },
    { "seed", "agent", "seed", "PATH", "Copy in a path of your home directory",
      MANY(HOME_PATH, seed) },
    { NULL, "agent", "extends", "PROFILE", "Start from another profile", EACH(EXTENDS, 0) },
    { NULL, "agent", "command", "NAME", "A command that gets the arguments",
      MANY(WORDS, agent_commands) },
    { NULL, "agent", "arg", "WORD", "An argument to put after the command's name",
      MANY(LINES, agent_args) },
    { NULL, "agent", "persist", "PATH", "Keep a DIRECTORY/ or a file between sessions",
      MANY(HOME_PATH, persist) },
    { NULL, "agent", "settings", "PATH", "What seed_settings copies", MANY(HOME_PATH, settings) },
    { NULL, "agent", "watch", "PATH[:JSON_KEY]", "Show changes to this before the next launch",
      MANY(HOME_PATH, watch) },
    { NULL, "agent", "key_route", "VAR,URL_VAR,URL", "What keep_key means for this variable",
      MANY(KEY_ROUTE, key_routes) },
};

const struct setting *policy_settings(size_t *count)
{
    *count = ARRAY_LEN(settings);
    return settings;
}

const struct setting *policy_setting_for_flag(const char *flag)
{
    for (size_t i = 0; i < ARRAY_LEN(settings); i++)
        if (str_eq(settings[i].flag, flag))
            return &settings[i];
    return NULL;
}

/* People also guess a key from its flag, so a near flag suggests its key. */
static const struct setting *nearest_setting(const char *key)
{
    struct ini_nearest nearest = { .word = key };
    const struct setting *best = settings;
    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        const char *before = nearest.best;
        ini_nearest_offer(&nearest, settings[i].key);
        if (settings[i].flag)
            ini_nearest_offer(&nearest, settings[i].flag);
        if (nearest.best != before)
            best = &settings[i];
    }
    return best;
}

int setting_for_key(const char *section, const char *key, const struct setting **out,
                    struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        if (!str_eq(settings[i].key, key))
            continue;
        if (*section && !str_eq(settings[i].section, section))
            return error_say(err, EINVAL, "'%s' belongs in [%s], not in [%.80s]", key,
                             settings[i].section, section);
        *out = &settings[i];
        return 0;
    }
    const struct setting *best = nearest_setting(key);
    return error_say(err, EINVAL, "unknown key '%.80s'; did you mean '%s' in [%s]?", key, best->key,
                     best->section);
}
