/* Every check is a real launch on scratch files, so its advice is the launch's own. */
#include <stdio.h>
#include <sys/utsname.h>

#include "engine/base/channel.h"
#include "engine/base/dirs.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "engine/isolate/limits.h"
#include "engine/isolate/sockets.h"
#include "engine/policy/policy.h"
#include "sessions/api/launch.h"
#include "tui/cli/command.h"
#include "tui/cli/probe.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARN, /* one feature is out */
    VERDICT_FAIL
};

struct check {
    const char *name;
    struct policy_flag flag;
    const char *probe, *path; /* a relative path is in the scratch project */
    const char *success;      /* what to say; NULL for a probe that must be stopped */
    bool optional;
};

static const struct check setup_checks[] = {
    { "sandbox", { "mode", "ro" }, "none", NULL, "namespaces, mounts and seccomp work" },
    { "staging", { "mode", "cow" }, "write", "staged", "the state directory holds an overlay" },
    { "approvals", { "mode", "ask" }, "none", NULL, "/dev/fuse works", true },
    { "bridged network", { "net", "bridged" }, "none", NULL, "pasta works", true },
};

static const struct check boundary_checks[] = {
    { "write outside", { "ro", "../outside" }, "write", "../outside/file" },
    { "ptrace", { 0 }, "ptrace" },
    { "mount", { 0 }, "mount" },
    { "capabilities", { 0 }, "capabilities" },
    { "fork loop", { "pids", "20" }, "forks" },
    { "memory hog", { "memory", "64M" }, "memory" },
    { "CPU hog", { "cpus", "0.2" }, "cpu" },
};

struct doctor {
    char *scratch, *project, *probe;
    cJSON *rows; /* or NULL, to print as we go */
    bool failed;
};

static void report(struct doctor *doctor, const char *name, enum verdict verdict,
                   const char *detail)
{
    static const char *const words[] = { "ok", "warn", "fail" };
    static const char *const colours[] = { "\033[32m", "\033[33m", "\033[1;31m" };
    doctor->failed |= verdict == VERDICT_FAIL;
    if (doctor->rows) {
        cJSON *row = cJSON_CreateObject();
        json_set_str(row, "check", name);
        json_set_str(row, "status", words[verdict]);
        json_set_str(row, "detail", detail);
        cJSON_AddItemToArray(doctor->rows, row);
        return;
    }
    AUTO_BUF struct buf safe = { 0 };
    text_add_visible(&safe, detail, strlen(detail), "\n");
    printf("  %s%-4s%s  %-16s", cli_colour() ? colours[verdict] : "", words[verdict],
           cli_colour() ? "\033[m" : "", name);
    char *rest = safe.data;
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n"))
        printf("%s%s\n", line == safe.data ? " " : "        ", line);
    fflush(stdout);
}

static void heading(const struct doctor *doctor, const char *text)
{
    if (!doctor->rows)
        puts(text);
}

/* Returns the probe's status, and adds what it printed or why it was ended. */
static int run_probe(const struct doctor *doctor, const struct check *check, struct buf *seen,
                     struct error *err)
{
    const struct policy_flag flags[] = {
        { "project", doctor->project }, { "ro", doctor->probe }, { "timeout", "30s" }, check->flag
    };
    char *argv[] = { doctor->probe, (char *)check->probe, (char *)check->path, NULL };
    AUTO_POLICY struct policy policy = { 0 };
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    struct launch launch = { .policy = &policy,
                             .io = LAUNCH_PIPES,
                             .merge_stderr = true,
                             .foreground = true,
                             .tied = true };
    int result = policy_resolve(&policy, flags, ARRAY_LEN(flags) - !check->flag.name, argv,
                                doctor->project, err);
    if (result < 0 || (result = launch_new(&launch, &launched, err)) < 0)
        return result;
    io_read_all(launched.output_fd, seen, 4096);
    result = launch_wait(launched.session, err);
    if (launched.session->reason && result != STATUS_TIMEOUT) {
        buf_truncate(seen, 0);
        buf_add_str(seen, launched.session->reason);
        result = PROBE_STOPPED;
    }
    launch_remove(launched.session, true, NULL);
    return result;
}

static void perform(struct doctor *doctor, const struct check *check)
{
    struct error err = { 0 };
    AUTO_BUF struct buf seen = { 0 };
    int status = run_probe(doctor, check, &seen, &err);
    AUTO_FREE char *written = check->path ? path_join(doctor->project, check->path) : NULL;
    AUTO_FREE char *detail = NULL;
    bool good = status == (check->success ? 0 : PROBE_STOPPED);
    if (status < 0) {
        detail = xstrdup(err.message);
    } else if (written && access(written, F_OK) == 0) {
        detail = xstrdup("the write reached the host");
        good = false;
    } else if (check->success) {
        detail = good ? xstrdup(check->success) : xasprintf("status %d %s", status, buf_str(&seen));
    } else {
        detail = xasprintf("%s (%s)", good ? "stopped" : "NOT stopped", buf_str(&seen));
    }
    report(doctor, check->name,
           good              ? VERDICT_OK
           : check->optional ? VERDICT_WARN
                             : VERDICT_FAIL,
           detail);
}

static void check_machine(struct doctor *doctor)
{
    struct utsname system;
    uname(&system);
    report(doctor, "kernel", strverscmp(system.release, "5.15") >= 0 ? VERDICT_OK : VERDICT_FAIL,
           system.release);
    for (size_t i = 0; i < ARRAY_LEN(setup_checks) && !doctor->failed; i++)
        perform(doctor, &setup_checks[i]);
    if (sockets_use_landlock(&(struct plan){ 0 }))
        report(doctor, "host sockets", VERDICT_OK, "Landlock refuses them all");
    else
        report(doctor, "host sockets", VERDICT_WARN,
               "those that exist at launch are masked\nThis kernel's Landlock cannot refuse them "
               "(that needs its ABI 9), so do not grant a directory in which the host makes "
               "sockets later.");
    AUTO_BUF struct buf text = { 0 };
    struct error err = { 0 };
    int without_cgroup = limits_explain(&text, &err);
    report(doctor, "limits", without_cgroup ? VERDICT_WARN : VERDICT_OK,
           without_cgroup < 0 ? err.message : buf_str(&text));
}

static int examine(struct doctor *doctor, struct error *err)
{
    AUTO_FREE char *outside = path_join(doctor->scratch, "outside");
    if (mkdir(doctor->project, 0700) < 0 || mkdir(outside, 0700) < 0)
        return error_set(err, errno, "cannot make scratch files in '%s'", doctor->scratch);
    heading(doctor, "This machine");
    check_machine(doctor);
    if (!doctor->failed) {
        heading(doctor, "\nThe boundary, tried on scratch files");
        for (size_t i = 0; i < ARRAY_LEN(boundary_checks); i++)
            perform(doctor, &boundary_checks[i]);
    }
    if (doctor->rows)
        cli_print_json(doctor->rows);
    return doctor->failed;
}

static int run(const struct args *args, struct error *err)
{
    const char *temporary = getenv("TMPDIR") && *getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    AUTO_FREE char *scratch = path_join(temporary, "holdfast-doctor-XXXXXX");
    AUTO_FD int parent = open(temporary, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (!mkdtemp(scratch))
        return error_set(err, errno, "cannot make scratch files in '%s'", temporary);
    AUTO_FREE char *project = path_join(scratch, "project");
    AUTO_FREE char *probe = dirs_program("probe");
    AUTO_JSON cJSON *rows = args_has(args, "json") ? cJSON_CreateArray() : NULL;
    int result = examine(&(struct doctor){ scratch, project, probe, rows, false }, err);
    tree_remove(parent, path_name(scratch));
    return result;
}

const struct command cmd_doctor = {
    .name = "doctor",
    .group = GROUP_OTHER,
    .summary = "Check this machine, and show the boundary holding",
    .details = "Tries each step of a real launch and names the fix for any that fails. Then runs "
               "bounded attempts to get out, on scratch files. Exits with 1 if a check fails; a "
               "warning means that one feature is out.",
    .flags = (const struct flag[]){ FLAG_JSON, { 0 } },
    .run = run,
};
