#include "tui/cli/front/start.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "engine/base/mem.h"
#include "engine/policy/agent.h"
#include "sessions/review/review.h"
#include "tui/cli/dispatch.h"
#include "tui/cli/front/relay.h"
#include "tui/screens/workbench/layout.h"

const struct flag start_flags[] = {
    { "detach", NULL, "Print the session's id and return", 'd' },
    { "no-tui", NULL, "Behave like the command itself, even on a terminal", 0 },
    { 0 },
};

/* With 2>&1 the two outputs must keep their order. */
static bool outputs_are_one(void)
{
    struct stat out, error;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

static void choose_io(const struct args *args, struct launch *launch)
{
    bool terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (terminal)
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &launch->size);
    if (args_has(args, "detach") || (terminal && !args_has(args, "no-tui"))) {
        launch->io = LAUNCH_EMULATED;
        if (launch->size.ws_col)
            launch->size = layout_terminal_size(launch->size.ws_col, launch->size.ws_row, false);
        return;
    }
    launch->io = terminal && isatty(STDERR_FILENO) ? LAUNCH_TERMINAL : LAUNCH_PIPES;
    launch->merge_stderr = outputs_are_one();
    launch->foreground = launch->tied = true;
}

int start_show_notices(const struct args *args, const struct policy *policy, struct error *err)
{
    if (!policy->notices.count)
        return 0;
    for (size_t i = 0; i < policy->notices.count; i++)
        cli_say("%s", policy->notices.items[i]);
    struct launch launch = { 0 };
    choose_io(args, &launch);
    if (launch.io == LAUNCH_EMULATED && !args_has(args, "detach")) {
        char line[256];
        cli_say("press Enter to start, or Ctrl-C to leave");
        if (read(STDIN_FILENO, line, sizeof line) <= 0)
            return error_say(err, ECANCELED, "nothing was started");
    }
    agent_mark_seen(policy, NULL);
    return 0;
}

static int open_workbench(const struct launched *launched, struct error *err)
{
    char job[16];
    snprintf(job, sizeof job, "%d", launched->job);
    char *argv[] = {
        "holdfast", "attach", "--started", launched->session->id, launched->job ? "--job" : NULL,
        job,        NULL
    };
    return command_exec_full(argv, err);
}

static void point_to_review(struct session *session)
{
    if (isatty(STDERR_FILENO) && session_reload(session, NULL) == 0 &&
        review_has_work(session, NULL) > 0)
        cli_say("changes are staged; see them with 'holdfast review %s'", session_label(session));
}

int start_command(const struct args *args, const struct policy *policy, const char *reference,
                  char *const *command, struct error *err)
{
    /* A closed standard stream would be taken by one of our own descriptors. */
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return error_set(err, errno, "cannot open /dev/null");
    struct launch launch = { .policy = policy, .command = command, .fork_allowed = true };
    choose_io(args, &launch);
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    int result = policy ? launch_new(&launch, &launched, err)
                        : launch_resume(reference, &launch, &launched, err);
    for (size_t i = 0; i < launched.said.count; i++)
        cli_say("%s", launched.said.items[i]);
    if (result == -ENOENT || result == -ENOEXEC) {
        cli_say("%s", err->message);
        return result == -ENOENT ? 127 : 126;
    }
    if (result < 0)
        return result;
    if (args_has(args, "detach")) {
        puts(launched.session->id);
        return 0;
    }
    if (launch.io == LAUNCH_EMULATED)
        return open_workbench(&launched, err);
    if ((result = relay_run(&launched, launch.io == LAUNCH_TERMINAL, err)) >= 0)
        point_to_review(launched.session);
    return result;
}
