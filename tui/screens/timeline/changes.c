/* The panel with the files as of the last checkpoint before the present moment. */
#include "diffview/patch.h"
#include "engine/base/mem.h"
#include "sessions/review/checkpoint.h"
#include "tui/screens/review.h"
#include "tui/screens/timeline/model.h"
#include "tui/widgets/host.h"

#define PREVIEW_MAX_BYTES (64U << 10)

struct job {
    char session_id[SESSION_ID_LENGTH + 1];
    char *from, *to, *title;
    bool opens; /* the whole diff in the review view, not its start in the panel */
    struct diff_set *set;
    struct buf text;
};

static int take_preview(void *data, const char *text, size_t len)
{
    struct buf *preview = data;
    buf_add(preview, text, MIN(len, PREVIEW_MAX_BYTES - preview->len));
    return preview->len == PREVIEW_MAX_BYTES ? -EFBIG : 0;
}

static void compare(struct work *work, void *data)
{
    (void)work;
    struct job *job = data;
    AUTO_SESSION struct session *session = NULL;
    struct error err = { 0 };
    struct patch_out out = { .flush = take_preview, .data = &job->text };
    if (session_open(&session, job->session_id, &err) < 0 ||
        checkpoint_compare(session, job->from, session, job->to, &job->set, &err) < 0)
        buf_add_str(&job->text, err.message);
    else if (!job->opens)
        patch_write_set(job->set, &(struct patch_options){ PATCH_VISIBLE, 1 }, &out, &err);
    buf_clear(&out.text);
}

static void compared(struct view *view, void *data)
{
    struct timeline *timeline = (struct timeline *)view;
    AUTO_FREE struct job *job = data;
    timeline->comparing = false;
    if (!job->opens) {
        free(timeline->preview);
        free(timeline->preview_title);
        timeline->preview = buf_take(&job->text);
        timeline->preview_title = take_ptr(&job->title);
    } else if (job->set && !view->closed) {
        timeline->inner = review_view_of_set(view->host, job->title, take_ptr(&job->set));
        view_resize(timeline->inner, view->width, view->height);
    }
    diff_set_free(job->set);
    buf_clear(&job->text);
    free(job->from);
    free(job->to);
    free(job->title);
    if (!view->closed)
        timeline_follow_changes(timeline, false);
}

/* One more than the index of the last checkpoint among the first `count` moments, or 0. */
static size_t checkpoint_before(const struct story *story, size_t count)
{
    for (size_t i = story->milestone_count; i-- > 0;)
        if (story->milestones[i] < count &&
            story->moments[story->milestones[i]].group == EVENT_FILES)
            return story->milestones[i] + 1;
    return 0;
}

static char *label_at(struct story *story, size_t position)
{
    AUTO_JSON cJSON *event = position ? story_event(story, position - 1) : NULL;
    return xstrdup(json_str(event, "label", CHECKPOINT_START));
}

void timeline_follow_changes(struct timeline *timeline, bool opens)
{
    struct story *story = &timeline->transport.story;
    size_t to = checkpoint_before(story, timeline->transport.passed);
    size_t from = timeline->last_turn_only && to ? checkpoint_before(story, to - 1) : 0;
    if (!timeline->session || timeline->comparing ||
        (!opens && (!timeline->layout.changes.height ||
                    (to == timeline->preview_to && from == timeline->preview_from))))
        return;
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){ .from = label_at(story, from), .to = label_at(story, to), .opens = opens };
    job->title = from ? xasprintf("From %s to %s", job->from, job->to)
                      : xasprintf("Changes as of %s", job->to);
    memcpy(job->session_id, timeline->session->id, sizeof job->session_id);
    timeline->comparing = true;
    if (!opens) {
        timeline->preview_from = from;
        timeline->preview_to = to;
    }
    host_work(&timeline->base, NULL, compare, compared, job);
}

void timeline_draw_changes(const struct timeline *timeline, struct canvas *canvas)
{
    struct canvas rows = canvas_box(
        canvas, timeline->layout.changes,
        timeline->preview_to && timeline->preview_title ? timeline->preview_title : "Changes",
        false);
    const char *line = timeline->preview ? timeline->preview : "";
    if (!*line)
        canvas_text(&rows, 1, 0, ROLE_MUTED,
                    timeline->preview_to ? "Nothing." : "No checkpoint yet.");
    bool in_header = false;
    for (int y = 0; *line && y < rows.height; line += *line == '\n') {
        AUTO_FREE char *text = xstrndup(line, strcspn(line, "\n"));
        line += strlen(text);
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        if (str_starts(text, "diff --git ")) {
            const char *name = text + strlen("diff --git ");
            canvas_fit_tail(&rows, 0, y++, rows.width, ROLE_DIFF_HEADER,
                            name + strlen(name) / 2 + 3);
            in_header = true;
        } else if (*text == '@') {
            in_header = false;
        } else if (!in_header) {
            canvas_fit(&rows, 0, y++, rows.width,
                       *text == '+'   ? ROLE_DIFF_ADDED_SIGN
                       : *text == '-' ? ROLE_DIFF_REMOVED_SIGN
                                      : ROLE_MUTED,
                       text);
        }
    }
}
