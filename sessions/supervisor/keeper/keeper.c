#include "sessions/supervisor/keeper/keeper.h"

#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/stage/follow.h"
#include "engine/stage/survey.h"
#include "sessions/review/access.h"
#include "sessions/review/checkpoint.h"
#include "sessions/supervisor/keeper/lookout.h"

#define HOST_QUIET_MS 60 /* after an edit, for the rest of its batch */
#define HOST_LATEST_MS 400
#define GIT_PATIENCE_MS 3000
#define STIR_MS 200
#define CHECKPOINT_MAX_FILES 200000
#define CHECKPOINT_MAX_BYTES ((uint64_t)1 << 30)

struct keeper {
    struct session *session;
    const struct pin *pin;
    struct loop *loop;
    struct channel *supervisor;
    struct stage stage; /* released: for its directories and ignore rules */
    struct lookout lookout;
    struct watch events;
    struct timer mirror, stir;
    size_t surveyed_layer;
    int64_t first_edit_ms; /* of the batch that waits, or 0 */
    bool pinned;
    struct strv said;
};

/* Each thing is said once. Takes `text`. */
static void say(struct keeper *keeper, char *text)
{
    if (strv_has(&keeper->said, text) || keeper->said.count > 20) {
        free(text);
        return;
    }
    cJSON *notice = message_new("keeper_says");
    json_set_str(notice, "text", text);
    channel_send(keeper->supervisor, notice, NULL);
    strv_add_owned(&keeper->said, text);
}

static void tell_stirred(struct keeper *keeper)
{
    channel_send(keeper->supervisor, message_new("staged_stirred"), NULL);
}

static int show_edits(struct keeper *keeper, enum access_kind kind, struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_STRV struct strv failed = { 0 };
    int result = access_begin(&access, keeper->session, kind, err);
    if (result == 0 && kind == ACCESS_CHANGE && keeper->pin && !keeper->pinned &&
        keeper->lookout.git_stirred)
        keeper->pinned = pin_keep(keeper->pin, keeper->session, &access.stage, NULL) == 0;
    for (size_t i = 0; result == 0 && i < access.stage.layer_count; i++) {
        struct strv *paths = &keeper->lookout.edited[i];
        if (paths->count)
            result =
                follow_host(access.stage.layers[i], paths, kind == ACCESS_CHANGE, &failed, err);
    }
    if (result == 0)
        result = stage_save(&access.stage, false, err);
    if (result == 0 && failed.count)
        say(keeper, xasprintf(FOLLOW_FAILED, failed.items[0]));
    return result;
}

static void mirror(void *data)
{
    struct keeper *keeper = data;
    struct lookout *lookout = &keeper->lookout;
    enum host_head head =
        keeper->pin ? pin_host_head(keeper->pin, keeper->session) : HOST_HEAD_SAME;
    if (head == HOST_HEAD_BUSY && clock_monotonic_ms() - keeper->first_edit_ms < GIT_PATIENCE_MS) {
        timer_start(&keeper->mirror, keeper->loop, HOST_QUIET_MS, mirror, keeper);
        return;
    }
    keeper->first_edit_ms = 0;
    for (size_t i = 0; head == HOST_HEAD_SWITCHED && i < keeper->stage.layer_count; i++)
        strv_clear(&lookout->edited[i]);
    if (head == HOST_HEAD_SWITCHED)
        say(keeper,
            xstrdup("the project has switched branch, so your edits are no longer shown inside"));
    /* Most edits need only a remount, and the agent is not paused for that. */
    struct error err = { 0 };
    int result =
        lookout->git_stirred && !keeper->pinned ? -EAGAIN : show_edits(keeper, ACCESS_LOOK, &err);
    if (result == -EAGAIN)
        result = show_edits(keeper, ACCESS_CHANGE, &err);
    if (result < 0 && result != -ESRCH && result != -EPIPE)
        say(keeper, xasprintf("your edits could not be shown inside: %s", err.message));
    for (size_t i = 0; i < keeper->stage.layer_count; i++)
        strv_clear(&lookout->edited[i]);
    lookout->git_stirred = false;
    tell_stirred(keeper);
    malloc_trim(0);
}

static void stir(void *data)
{
    struct keeper *keeper = data;
    lookout_rearm(&keeper->lookout);
    tell_stirred(keeper);
}

static void schedule(struct keeper *keeper)
{
    const struct lookout *lookout = &keeper->lookout;
    bool edited = lookout->git_stirred;
    for (size_t i = 0; i < keeper->stage.layer_count; i++)
        edited |= lookout->edited[i].count > 0;
    int64_t now_ms = clock_monotonic_ms();
    if (edited && !keeper->first_edit_ms)
        keeper->first_edit_ms = now_ms;
    if (edited &&
        (now_ms - keeper->first_edit_ms < HOST_LATEST_MS || !timer_pending(&keeper->mirror)))
        timer_start(&keeper->mirror, keeper->loop, HOST_QUIET_MS, mirror, keeper);
    if (lookout->fired.count && !timer_pending(&keeper->stir))
        timer_start(&keeper->stir, keeper->loop, STIR_MS, stir, keeper);
    if (lookout->short_of_watches)
        say(keeper,
            xstrdup(
                "some of your edits will not show inside: fs.inotify.max_user_watches is too low"));
}

static void on_events(void *data, uint32_t events)
{
    (void)events;
    struct keeper *keeper = data;
    lookout_read(&keeper->lookout);
    schedule(keeper);
}

static void on_message(void *data, struct message *message)
{
    struct keeper *keeper = data;
    if (!str_eq(message->op, "checkpoint"))
        return;
    /* A file that changes under it fails the checkpoint; the agent is not quiet after all. */
    if (checkpoint_take_automatic(keeper->session, CHECKPOINT_MAX_FILES, CHECKPOINT_MAX_BYTES,
                                  NULL) > 0)
        tell_stirred(keeper);
    malloc_trim(0);
}

static void on_closed(void *data)
{
    (void)data;
    _exit(0);
}

static void on_entering(void *data, const char *dir, int dir_fd)
{
    struct keeper *keeper = data;
    lookout_watch_host(&keeper->lookout, keeper->surveyed_layer, dir, dir_fd);
    loop_once(keeper->loop, 0);
}

static void on_late(void *data, const char *path)
{
    struct keeper *keeper = data;
    strv_add(&keeper->lookout.edited[keeper->surveyed_layer], path);
}

/* With a stage of its own, so that git's index leaves memory afterwards. */
static void survey(struct keeper *keeper)
{
    AUTO_STAGE struct stage stage = { 0 };
    if (access_open_stage(&stage, keeper->session, NULL) < 0 || stage_load(&stage, NULL) < 0)
        return;
    stage_release(&stage);
    for (size_t i = 0; i < stage.layer_count; i++) {
        keeper->surveyed_layer = i;
        survey_run(stage.layers[i], &(struct survey_hooks){ on_entering, on_late, keeper });
    }
}

static void watch_git(struct keeper *keeper)
{
    AUTO_STRV struct strv dirs = { 0 };
    pin_host_dirs(keeper->pin, &dirs);
    for (size_t i = 0; i < dirs.count; i++) {
        struct stat st;
        lookout_watch_git(&keeper->lookout, dirs.items[i]);
        keeper->lookout.git_stirred |=
            stat(dirs.items[i], &st) == 0 &&
            state_of(&st).ctime_ns > keeper->session->started_ms * 1000000;
    }
}

void keeper_run(struct session *session, const struct pin *pin, int connection)
{
    static const struct channel_ops ops = { on_message, on_closed };
    int keep[3 + PIN_FDS] = { session->dir_fd, session->store.fd, connection };
    if (pin)
        pin_fds(pin, keep + 3);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "holdfast-keeper");
    io_close_others(keep, ARRAY_LEN(keep));
    session->lock_fd = -1; /* it stays the supervisor's */
    struct keeper keeper = { session, pin, loop_new() };
    if (!keeper.loop || access_open_stage(&keeper.stage, session, NULL) < 0)
        _exit(1);
    keeper.supervisor = channel_new(keeper.loop, connection, &ops, &keeper);
    if (lookout_init(&keeper.lookout, &keeper.stage) == 0) {
        watch_start(&keeper.events, keeper.loop, keeper.lookout.fd, EPOLLIN, on_events, &keeper);
        if (pin)
            watch_git(&keeper);
    } else {
        say(&keeper,
            xstrdup("your edits will not show inside: fs.inotify.max_user_instances is too low"));
    }
    schedule(&keeper);
    survey(&keeper);
    schedule(&keeper);
    malloc_trim(0);
    for (;;)
        loop_once(keeper.loop, -1);
}
