#include "tui/cli/recorded.h"

#include "engine/base/mem.h"
#include "engine/base/units.h"

int recorded_check_job(const struct session *session, int job, struct error *err)
{
    __attribute__((cleanup(segments_clear))) struct segments list = { 0 };
    segments_list(&list, session->dir_fd, job);
    if (job == 0 || list.count)
        return 0;
    error_say(err, ENOENT, "'%s' has no output of a job %d", session_label(session), job);
    return error_hint(err, "'holdfast log --type start %s' lists its jobs", session_label(session));
}

int recorded_report(struct recording_info info, bool live)
{
    if (info.damaged)
        cli_say("the recording is damaged %s from its start; some output is missing there",
                units_duration((uint64_t)MAX(info.damage_ms - info.first_ms, 0)).text);
    else if (info.cut && !live)
        cli_say("the recording is cut off after %s",
                units_duration((uint64_t)(info.last_ms - info.first_ms)).text);
    else
        return 0;
    return EXIT_PARTIAL;
}
