#include <poll.h>
#include <stdio.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "sessions/api/launch.h"
#include "sessions/review/review.h"
#include "tui/cli/command.h"
#include "tui/screens/workbench/transcript.h"
#include "tui/screens/workbench/workbench.h"

/* A command that ends this soon does not flash the screen. */
#define GRACE_MS 60

/* Returns a connection that answers when the job, or for job 0 the session, has ended. */
static int watch_for_end(const struct session *session, int job)
{
    AUTO_FD int fd = session_connect(session, NULL);
    if (fd < 0)
        return -1;
    cJSON *request = message_new("wait");
    if (job)
        json_set_int(request, "job", job);
    return channel_write(fd, request, NULL) < 0 ? -1 : take_fd(&fd);
}

static bool has_ended(int connection, int patience_ms)
{
    return connection < 0 ||
           poll(&(struct pollfd){ .fd = connection, .events = POLLIN }, 1, patience_ms) > 0;
}

static void say_what_is_left(struct session *session)
{
    if (session_reload(session, NULL) < 0)
        return;
    const char *label = session_label(session);
    if (session_is_live(session))
        cli_say("the session keeps running; return with: holdfast attach %s", label);
    else if (review_has_work(session, NULL) > 0)
        cli_say("changes are still staged; decide with: holdfast review %s", label);
}

/* 0 if the user has left while it still runs. */
static int final_status(const struct session *session, int job, int connection)
{
    AUTO_MESSAGE struct message reply = { 0 };
    if (job && connection >= 0 && has_ended(connection, GRACE_MS) &&
        channel_read(connection, &reply) == 0)
        return (int)json_int(reply.json, "status", STATUS_FAILED);
    if (session_is_live(session))
        return 0;
    if (session->reason)
        cli_say("%s", session->reason);
    return session->exit_code < 0 ? STATUS_FAILED : session->exit_code;
}

static int follow_run(struct session *session, int job, struct error *err)
{
    AUTO_FD int connection = watch_for_end(session, job);
    struct workbench_end end = { 0 };
    int result = 0;
    if (!job && has_ended(connection, GRACE_MS) && launch_wait(session, err) >= 0 &&
        review_has_work(session, err) == 0)
        result = transcript_of_session(&end.transcript, session, cli_colour(), err);
    else
        result = workbench_run((struct workbench_start){ session->id, true, job }, &end, err);
    fputs(buf_str(&end.transcript), stdout);
    fflush(stdout);
    buf_clear(&end.transcript);
    if (result < 0)
        cli_say("%s", err->message);
    if (end.signal)
        return 128 + end.signal;
    say_what_is_left(session);
    return result < 0 ? STATUS_FAILED : final_status(session, job, connection);
}

static int run(const struct args *args, struct error *err)
{
    int job = args_number(args, "job", 0);
    if (job < 0)
        return EXIT_USAGE;
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result < 0)
        return result;
    if (args_has(args, "started"))
        return follow_run(session, job, err);
    struct workbench_end end = { 0 };
    result = workbench_run((struct workbench_start){ session->id, false, job }, &end, err);
    if (result < 0 || end.signal)
        return result < 0 ? result : 128 + end.signal;
    say_what_is_left(session);
    return 0;
}

const struct command cmd_attach = {
    .name = "attach",
    .group = GROUP_RUN,
    .usage = "[SESSION]",
    .summary = "Open the workbench on a session's terminal",
    .details = "Any number of terminals may attach at once. Ctrl-\\ d leaves the session running.",
    .flags =
        (const struct flag[]){
            { "job", "N", "Show a command that was started beside the agent", 0 },
            { "started", NULL, "As after 'run': end with its review, and exit with its status", 0 },
            { 0 },
        },
    .max_words = 1,
    .run = run,
};
