#include "sessions/review/patch.h"

#include <limits.h>

#include "engine/base/mem.h"

struct review_set {
    struct diff_set base;
    const struct review *review;
    size_t *indexes;
};

int review_side(const struct review *review, const struct change *change, enum change_side side,
                struct diff_side *out, struct error *err)
{
    if (side == SIDE_BASE && change->base_lost)
        side = SIDE_HOST;
    out->mode = side == SIDE_BASE   ? change->base.mode
                : side == SIDE_HOST ? change->host.mode
                                    : change->agent.mode;
    int rc = 0;
    if (S_ISLNK(out->mode))
        rc = review_read(review, change, side, &out->bytes, PATH_MAX, err);
    else if (S_ISREG(out->mode) && (rc = review_open(review, change, side, err)) >= 0)
        out->fd = rc;
    if (rc >= 0 && (rc = diff_side_load(out, NULL)) < 0)
        return error_set(err, -rc, "cannot read '%s'", change->path);
    return rc;
}

static int load_sides(const struct review *review, const struct change *change,
                      struct diff_side *host, struct diff_side *agent, struct error *err)
{
    int rc = review_side(review, change, SIDE_HOST, host, err);
    return rc < 0 ? rc : review_side(review, change, SIDE_AGENT, agent, err);
}

static int set_open(struct diff_set *base, size_t index, struct diff_side *old_side,
                    struct diff_side *new_side, struct error *err)
{
    const struct review_set *set = (struct review_set *)base;
    return load_sides(set->review, &set->review->changes[set->indexes[index]], old_side, new_side,
                      err);
}

static void set_destroy(struct diff_set *base)
{
    free(((struct review_set *)base)->indexes);
    free(base);
}

struct diff_set *review_diff_set(const struct review *review, const struct selection *selection)
{
    struct review_set *set = xmalloc(sizeof *set);
    *set = (struct review_set){ { .open = set_open, .destroy = set_destroy },
                                review,
                                xcalloc(selection->count + 1, sizeof *set->indexes) };
    for (size_t i = 0; i < selection->count; i++) {
        const struct change *change = &review->changes[selection->picks[i].index];
        diff_set_add(&set->base, change->path, change->old_path, change->host.mode,
                     change->agent.mode);
        set->indexes[i] = selection->picks[i].index;
    }
    return &set->base;
}

/* `git apply` refuses a whole patch for one path that is outside the project or in a ".git". */
static bool git_takes(const char *path)
{
    AUTO_FREE char *wrapped = xasprintf("/%s/", path);
    return path[0] != '/' && !strcasestr(wrapped, "/.git/");
}

static bool becomes_comment(const struct change *change)
{
    return !git_takes(change->path) || (change->old_path && !git_takes(change->old_path));
}

/* Git's format has no directories or special files, and of the permissions only "executable". */
static bool fits_a_patch(const struct change *change)
{
    mode_t mode = change->agent.mode ? change->agent.mode : change->host.mode;
    if (change->kind == CHANGE_MODE)
        return S_ISREG(mode) && ((change->host.mode ^ mode) & S_IXUSR);
    return S_ISREG(mode) || S_ISLNK(mode);
}

static void note_omissions(const struct review *review, const struct selection *shown,
                           struct outcome *outcome)
{
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < shown->count; i++) {
        const struct change *change = &review->changes[shown->picks[i].index];
        if ((!fits_a_patch(change) || becomes_comment(change)) && count++ == 0)
            first = change->path;
    }
    if (count == 1)
        strv_add_owned(&outcome->notes,
                       xasprintf("'git apply' will not make the change to '%s'", first));
    else if (count > 1)
        strv_add_owned(&outcome->notes,
                       xasprintf("'git apply' will not make the changes to '%s' and %zu more",
                                 first, count - 1));
}

/* People still get to read such a change, and `git apply` passes over it. */
static int write_as_comment(const struct change *change, struct diff_side *host,
                            struct diff_side *agent, size_t context, struct patch_out *out,
                            struct error *err)
{
    struct patch_out plain = { 0 };
    int rc = patch_write(change->path, change->old_path, host, agent,
                         &(struct patch_options){ PATCH_VISIBLE, context }, &plain, err);
    struct diff_text text = { plain.text.data, plain.text.len };
    for (size_t at = 0, end; at < text.len; at = end) {
        end = diff_line_end(text, at);
        buf_add_str(&out->text, "# ");
        buf_add(&out->text, text.data + at, end - at);
    }
    buf_clear(&plain.text);
    return rc < 0 ? rc : patch_flush_if_full(out, err);
}

int review_patch(struct review *review, const struct selection *selection,
                 const struct patch_options *options, struct patch_out *out,
                 struct outcome *outcome, struct error *err)
{
    AUTO_SELECTION struct selection shown = { 0 };
    int rc = 0;
    for (size_t i = 0; i < selection->count && rc >= 0; i++) {
        const struct change *change = &review->changes[selection->picks[i].index];
        AUTO_SIDE struct diff_side host = DIFF_SIDE_INIT;
        AUTO_SIDE struct diff_side agent = DIFF_SIDE_INIT;
        rc = load_sides(review, change, &host, &agent, err);
        if (rc < 0 && outcome) {
            outcome_leave(outcome, change->path, rc == -ESTALE ? LEFT_CHANGED : LEFT_FAILED,
                          rc == -ESTALE ? "it changed while it was being read" : strerror(-rc));
            rc = 0;
        } else if (rc >= 0) {
            if (options->style == PATCH_EXACT && becomes_comment(change))
                rc = write_as_comment(change, &host, &agent, options->context, out, err);
            else
                rc = patch_write(change->path, change->old_path, &host, &agent, options, out, err);
            selection_add(&shown, selection->picks[i].index, false);
        }
    }
    if (rc >= 0)
        rc = patch_flush(out, err);
    /* A reader who stops early has still seen a part, which must not change unnoticed. */
    shown.all = selection->all && shown.count == selection->count;
    int marked = review_mark_shown(review, &shown, rc < 0 ? NULL : err);
    if (outcome && options->style == PATCH_EXACT)
        note_omissions(review, &shown, outcome);
    return rc < 0 ? rc : marked;
}
