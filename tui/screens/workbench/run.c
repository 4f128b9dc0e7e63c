#include "tui/screens/screen.h"
#include "tui/screens/workbench/pane.h"
#include "tui/screens/workbench/state.h"
#include "tui/screens/workbench/transcript.h"

int workbench_run(struct workbench_start start, struct workbench_end *end, struct error *err)
{
    struct host *host = NULL;
    int result = screen_open(&host, err);
    if (result < 0)
        return result;
    struct view *view = workbench_new(host, start, err);
    result = view ? host_run(host, view, err) : -err->code;
    const struct workbench *bench = (const struct workbench *)view;
    end->signal = host_ending_signal(host);
    if (bench && bench->left_at_once && bench->tabs[TAB_AGENT])
        transcript_add(&end->transcript, attach_term(pane_attachment(bench->tabs[TAB_AGENT])),
                       host_depth(host) != DEPTH_NONE);
    view_free(view);
    host_free(host);
    return result;
}
