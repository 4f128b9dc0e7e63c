#include "sessions/api/guest_start.h"

#include "engine/base/mem.h"
#include "sessions/api/launch.h"

static int launch_job(struct guest_job *job, struct error *err)
{
    struct launch launch = {
        .policy = job->policy,
        .command = job->argv,
        .io = LAUNCH_PIPES,
        .extra_fds = job->fds,
        .extra_fd_count = job->fds ? 3 : 0,
        .foreground = job->options->foreground,
        .fork_allowed = job->options->fork_allowed,
        .tied = !job->session,
    };
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    if (job->session)
        return launch_resume(job->session->id, &launch, &launched, err);
    int result = launch_new(&launch, &launched, err);
    if (result < 0)
        return result;
    job->session = take_ptr(&launched.session);
    job->connection = take_fd(&launched.connection);
    job->error_fd = take_fd(&launched.error_fd);
    return 0;
}

int guest_start(struct guest **out, const struct guest_options *options, struct error *err)
{
    return guest_open(out, options, launch_job, err);
}
