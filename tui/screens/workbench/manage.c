/* What can be done to a session. Each operation blocks, so it runs on a thread, by the session's
 * id: the list may change meanwhile. */

#include "engine/base/mem.h"
#include "sessions/api/launch.h"
#include "sessions/api/network.h"
#include "tui/screens/workbench/form.h"
#include "tui/screens/workbench/state.h"

static const struct wording {
    const char *doing;
    const char *done; /* followed by the argument */
    const char *title, *question;
} wordings[] = {
    [OPERATION_SHELL] = { "Opening a shell" },
    [OPERATION_RESUME] = { "Resuming" },
    [OPERATION_PAUSE] = { "Pausing" },
    [OPERATION_CONTINUE] = { "Continuing" },
    [OPERATION_STOP] = { "Stopping", NULL, "Stop", "Its staged changes are kept." },
    [OPERATION_KILL] = { "Killing", NULL, "Kill",
                         "It gets no chance to clean up. Its staged changes are kept." },
    [OPERATION_REMOVE] = { "Removing", "Removed", "Remove",
                           "Its log, its recording and the undo of its decisions go with it." },
    [OPERATION_FORCE_REMOVE] = { "Removing", "Removed", "Lose the changes of",
                                 "It has staged changes that were never applied. Removing it "
                                 "loses them for good." },
    [OPERATION_PUBLISH] = { "Publishing", "Published as localhost:" },
    [OPERATION_HOST_PORT] = { "Allowing", "The sandbox can reach your localhost:" },
    [OPERATION_ALLOW_HOST] = { "Allowing", "Allowed " },
    [OPERATION_REVOKE] = { "Revoking", "Revoked grant " },
};

struct task {
    enum operation operation;
    char *session_id, *argument;
    struct winsize size;
    int result; /* for a launch, the job */
    struct error err;
};

static int start_job(struct task *task)
{
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    char *shell[] = { form_shell(), NULL };
    struct launch how = { .command = task->operation == OPERATION_SHELL ? shell : NULL,
                          .io = LAUNCH_EMULATED,
                          .size = task->size };
    int result = launch_resume(task->session_id, &how, &launched, &task->err);
    return result < 0 ? result : launched.job;
}

static int open_port(struct task *task, const struct session *session)
{
    char *end = NULL;
    unsigned long port = strtoul(task->argument, &end, 10);
    if (port < 1 || port > UINT16_MAX || end[strspn(end, " ")])
        return error_say(&task->err, EINVAL, "'%s' is no port: give 1 to 65535", task->argument);
    if (task->operation == OPERATION_PUBLISH)
        return network_publish(session, (uint16_t)port, 0, &task->err);
    return network_host_port(session, (uint16_t)port, &task->err);
}

static int perform(struct task *task)
{
    struct error *err = &task->err;
    AUTO_SESSION struct session *session = NULL;
    int result = session_open(&session, task->session_id, err);
    if (result < 0)
        return result;
    switch (task->operation) {
    case OPERATION_SHELL:
    case OPERATION_RESUME:
        return start_job(task);
    case OPERATION_PAUSE:
    case OPERATION_CONTINUE:
        return launch_pause(session, task->operation == OPERATION_PAUSE, err);
    case OPERATION_STOP:
        return launch_stop(session, err);
    case OPERATION_KILL:
        return launch_kill(session, err);
    case OPERATION_REMOVE:
    case OPERATION_FORCE_REMOVE:
        return launch_remove(session, task->operation == OPERATION_FORCE_REMOVE, err);
    case OPERATION_PUBLISH:
    case OPERATION_HOST_PORT:
        return open_port(task, session);
    case OPERATION_ALLOW_HOST:
        return network_allow_host(session, task->argument, err);
    default:
        return approvals_revoke(session, task->argument, err);
    }
}

static void run_task(struct work *work, void *data)
{
    struct task *task = data;
    (void)work;
    task->result = perform(task);
}

static void on_task_done(struct view *view, void *data)
{
    struct workbench *bench = (struct workbench *)view;
    struct task *task = data;
    const char *done = wordings[task->operation].done;
    if (task->result < 0)
        host_message(view->host, ROLE_ERROR, "%s", task->err.message);
    else if (done)
        host_message(view->host, ROLE_SUCCESS, "%s%s", done, task->argument ? task->argument : "");
    roster_reload(&bench->roster, task->session_id);
    bool launched = task->operation <= OPERATION_RESUME && task->result >= 0;
    if (launched && !view->closed && bench->selected &&
        str_eq(bench->selected->session->id, task->session_id)) {
        workbench_show_job(bench, task->result);
        bench->was_live = true;
    }
    workbench_sync(bench);
    free(task->session_id);
    free(task->argument);
    free(task);
}

void manage_start(struct workbench *bench, const char *session_id, enum operation operation,
                  const char *argument)
{
    struct task *task = xcalloc(1, sizeof *task);
    *task = (struct task){ operation, xstrdup(session_id), xstrdup(argument),
                           workbench_terminal_size(bench) };
    host_work(&bench->base, wordings[operation].doing, run_task, on_task_done, task);
}

static void on_confirmed(struct view *view, int operation)
{
    struct workbench *bench = (struct workbench *)view;
    manage_start(bench, bench->subject, (enum operation)operation, NULL);
}

/* Why the operation makes no sense now, or NULL. */
static const char *objection(const struct session *session, enum operation operation)
{
    bool live = session_is_live(session);
    if (operation == OPERATION_RESUME && live)
        return "is running already";
    if (operation == OPERATION_REMOVE && live)
        return "is still running: stop it first";
    if (operation >= OPERATION_PAUSE && operation <= OPERATION_KILL && !live)
        return "has ended already";
    return NULL;
}

void manage_request(struct workbench *bench, enum operation operation)
{
    const struct entry *entry = bench->selected;
    const char *why_not = objection(entry->session, operation);
    if (operation == OPERATION_REMOVE && bench->tallied && bench->tally.has_work)
        operation = OPERATION_FORCE_REMOVE;
    const struct wording *wording = &wordings[operation];
    if (why_not) {
        host_message(bench->base.host, ROLE_TEXT, "%s %s", entry_label(entry).text, why_not);
    } else if (wording->question) {
        AUTO_FREE char *title = xasprintf("%s %s?", wording->title, entry_label(entry).text);
        memcpy(bench->subject, entry->session->id, sizeof bench->subject);
        host_confirm(&bench->base, title, wording->question, on_confirmed, (int)operation);
    } else {
        manage_start(bench, entry->session->id, operation, NULL);
    }
}
