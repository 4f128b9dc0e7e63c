/* A guest's options as a policy and a command. */
#include <inttypes.h>
#include <strings.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "sessions/code/state.h"

#define MIB (UINT64_C(1) << 20)

int guest_language_parse(const char *name, struct error *err)
{
    static const char *const names[] = { "python", "javascript", "py", "js", "python3", "node" };
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return i % 2 ? GUEST_JAVASCRIPT : GUEST_PYTHON;
    return error_say(err, EINVAL, "'%.80s' is not a language here; use python or javascript", name);
}

static const char *keep(struct guest *guest, const char *text)
{
    if (!text)
        return NULL;
    strv_add(&guest->strings, text);
    return guest->strings.items[guest->strings.count - 1];
}

static int copy_tools(struct guest *guest, const struct guest_options *options, struct error *err)
{
    struct guest_tool *tools = xcalloc(options->tool_count + 1, sizeof *tools);
    guest->options.tools = tools;
    for (size_t i = 0; i < options->tool_count; i++) {
        tools[i] = options->tools[i];
        const char *name = tools[i].name = keep(guest, tools[i].name);
        tools[i].command = keep(guest, tools[i].command);
        if (!name || !*name || strchr(name, '\n') || !tools[i].call == !tools[i].command)
            return error_say(err, EINVAL, "a tool needs a name, and a command or a callback");
        for (size_t k = 0; k < i; k++)
            if (str_eq(tools[k].name, name))
                return error_say(err, EINVAL, "two tools are called '%s'", name);
    }
    return 0;
}

static int add_directory(struct guest *guest, const char *given, const char *place,
                         const char *access, struct error *err)
{
    struct stat st;
    if (!given)
        return policy_set(&guest->policy, "tmpfs", place, "/", err);
    if (stat(given, &st) < 0 || !S_ISDIR(st.st_mode))
        return error_say(err, EINVAL, "'%s' is not a directory, so it cannot be %s", given, place);
    AUTO_FREE char *bind = xasprintf("%s:%s:%s", given, place, access);
    return policy_set(&guest->policy, "bind", bind, NULL, err);
}

void guest_command(const struct guest *guest, struct strv *argv)
{
    bool python = guest->options.language == GUEST_PYTHON;
    if (python) {
        strv_add(argv, "python3");
    } else {
        /* Node cannot move its own descriptors. Its stack limit leaves room for native frames. */
        strv_add_all(argv, (char *[]){ "sh", "-c", "exec \"$@\" >&4 2>&5 4>&- 5>&- </dev/null",
                                       "sh", "node", NULL });
        strv_add_owned(argv, xasprintf("--max-old-space-size=%" PRIu64, guest->memory_bytes / MIB));
        strv_add_owned(argv, xasprintf("--stack-size=%" PRIu64, guest->options.stack_bytes / 2048));
    }
    strv_add_owned(argv, path_join(guest->policy.project, python ? "guest.py" : "guest.js"));
}

static int resolve(struct guest *guest, const struct guest_options *options, struct error *err)
{
    /* A session needs a project. A guest's is the directory of its own program, read-only. */
    AUTO_FREE char *programs = dirs_data("guests");
    const struct policy_flag defaults[] = {
        { "net", "loopback" }, { "timeout", "30s" },   { "memory", "1G" },
        { "pids", "512" },     { "max-staged", "1G" }, { "work-dir", "/output" },
    };
    const struct policy_flag fixed[] = {
        { "project", programs }, { "mode", "ro" }, { "profile", "none" }, { "bare", NULL }
    };
    AUTO_FREE struct policy_flag *flags = NULL;
    size_t count = 0;
    for (size_t i = 0; i < options->flag_count; i++)
        *ARRAY_PUSH(flags, count) = options->flags[i];
    for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
        *ARRAY_PUSH(flags, count) = fixed[i];
    char *command[] = { options->language == GUEST_PYTHON ? "python3" : "node", NULL };
    struct policy *policy = &guest->policy;
    if (policy_resolve(policy, flags, count, command, NULL, err) < 0)
        return -EINVAL;

    for (size_t i = 0; i < ARRAY_LEN(defaults); i++) {
        bool given = false;
        for (size_t k = 0; k < policy->entry_count; k++)
            given |= str_eq(policy->entries[k].setting->flag, defaults[i].name) &&
                     !str_eq(policy->entries[k].origin, "default");
        if (!given && policy_set(policy, defaults[i].name, defaults[i].value, "/", err) < 0)
            return -EINVAL;
    }
    return options->input_dir ? add_directory(guest, options->input_dir, "/input", "ro", err) : 0;
}

int guest_configure(struct guest *guest, const struct guest_options *options, struct error *err)
{
    guest->options = *options;
    guest->options.flags = NULL;
    guest->options.input_dir = guest->options.output_dir = NULL;
    guest->output_given = options->output_dir;
    if (!options->stack_bytes)
        guest->options.stack_bytes = 8 * MIB;
    if (!options->output_bytes)
        guest->options.output_bytes = 16 * MIB;
    if (copy_tools(guest, options, err) < 0 || resolve(guest, options, err) < 0 ||
        add_directory(guest, options->output_dir, "/output", "rw", err) < 0)
        return -EINVAL;
    if (guest->options.stack_bytes < MIB / 4)
        return error_say(err, EINVAL, "an interpreter needs a stack of at least 256K");

    /* The interpreter's own limit raises an error that code can catch. The session's, further out,
     * stops what gets round it: shared memory, and many processes. */
    struct policy *policy = &guest->policy;
    guest->timeout_ms = policy->limits.timeout_ms;
    guest->memory_bytes = policy->limits.memory_bytes;
    AUTO_FREE char *outer = xasprintf("%" PRIu64, 2 * guest->memory_bytes + 256 * MIB);
    if (policy_set(policy, "timeout", "none", "/", err) < 0)
        return -EINVAL;
    return guest->memory_bytes ? policy_set(policy, "memory", outer, "/", err) : 0;
}
