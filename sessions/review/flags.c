/* What stands out among the changes: those that need their own yes, those that cannot be applied,
 * and those of which apply does not carry everything over. */
#include "engine/base/git_config.h"
#include "engine/base/git_paths.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/policy/flagged.h"
#include "engine/stage/tracking.h"
#include "sessions/git/objects.h"
#include "sessions/review/internal.h"

#define SETTINGS_MAX_BYTES (1U << 20)
#define REVERT_MAX_BYTES (64U << 20)

struct marking {
    const struct review *review;
    struct stage_layer *layer;
    struct cursor upper;
    struct strv hook_dirs, includes; /* from the host's git configuration; relative */
};

static void read_git_settings(struct marking *marking)
{
    const char *root = marking->layer->root;
    AUTO_GIT_LAYOUT struct git_layout layout = { 0 };
    AUTO_GITCONFIG struct gitconfig config = { 0 };
    struct error err;
    if (git_layout_find(root, &layout, &err) <= 0 || !layout.git_dir)
        return;
    gitconfig_load(&config, &layout, true);
    if (config.hooks_dir && path_within(root, config.hooks_dir))
        strv_add(&marking->hook_dirs, path_below(root, config.hooks_dir));
    for (size_t i = 0; i < config.includes.count; i++)
        if (path_within(root, config.includes.items[i]))
            strv_add(&marking->includes, path_below(root, config.includes.items[i]));
}

static const char *by_git(const struct marking *marking, const struct change *change)
{
    const char *path = change_inner(change);
    /* A link in place of a directory above the hooks would bring its own. */
    for (size_t i = 0; i < marking->hook_dirs.count; i++)
        if (path_within(marking->hook_dirs.items[i], path) ||
            path_within(path, marking->hook_dirs.items[i]))
            return "a git hook";
    if (strv_has(&marking->includes, path))
        return "git's configuration includes it";
    enum git_role role = git_path_role(marking->layer->host_fd, marking->layer->is_git_dir, path);
    if (!change->agent.mode)
        return role == GIT_ROLE_SETTING ? "deletes one of git's settings" : NULL;
    if (!git_path_flag_reads(path))
        return git_path_flag(path, role, change->agent.mode, NULL, 0, NULL, 0);
    AUTO_BUF struct buf before = { 0 }, after = { 0 };
    bool existed =
        change->host.mode && !change->old_path &&
        review_read(marking->review, change, SIDE_HOST, &before, SETTINGS_MAX_BYTES, NULL) == 0;
    if (review_read(marking->review, change, SIDE_AGENT, &after, SETTINGS_MAX_BYTES, NULL) < 0)
        return "may be git's configuration, and could not be checked";
    return git_path_flag(path, role, change->agent.mode, existed ? buf_str(&before) : NULL,
                         before.len, buf_str(&after), after.len);
}

static const char *by_link(const struct marking *marking, const struct change *change)
{
    AUTO_BUF struct buf target = { 0 };
    if (review_read(marking->review, change, SIDE_AGENT, &target, PATH_MAX, NULL) < 0)
        return "a link that could not be checked";
    const char *project = marking->review->session->project;
    const char *below =
        path_below(*change->path == '/' ? marking->layer->root : project, buf_str(&target));
    if (below ? flagged_link("", below)
              : flagged_link(*change->path == '/' ? change_inner(change) : change->path,
                             buf_str(&target)))
        return "a link that leaves the project";
    return flagged_below(change->path) ? "a link in place of settings that run commands" : NULL;
}

/* Whether the agent's version is one that git already has. */
static bool is_committed_version(struct marking *marking, const struct change *change,
                                 const struct record *record)
{
    struct git_id id;
    if (change->agent.size > REVERT_MAX_BYTES ||
        node_blob_id(cursor_at(&marking->upper, change_inner(change)), &change->agent,
                     record->id.size, &id) < 0)
        return false;
    if (git_id_equal(&id, &record->id))
        return true;
    struct objects *objects = objects_around(marking->layer->root, change_inner(change));
    if (!objects)
        return false;
    bool known = objects_has(objects, &id);
    objects_free(objects);
    return known;
}

static const char *by_loss(struct marking *marking, const struct change *change)
{
    if (!state_is_file(&change->base) || change->old_path || change->kind == CHANGE_MODE)
        return NULL;
    const struct record *record = table_find(&marking->layer->ledger, change_inner(change));
    if (!record || !(record->flags & RECORD_UNCOMMITTED))
        return NULL;
    if (change->kind != CHANGE_MODIFIED)
        return record->flags & RECORD_TRACKED ? "deletes your uncommitted edits"
                                              : "deletes a file that git does not hold";
    return (record->flags & RECORD_TRACKED) && is_committed_version(marking, change, record)
               ? "reverts your uncommitted edits"
               : NULL;
}

static const char *why_flagged(struct marking *marking, const struct change *change)
{
    if (str_ends(change->path, "/"))
        return NULL;
    const char *why = flagged_outside_git(change_inner(change));
    if (!why && change->inner_at)
        why = flagged_outside_git(change->path);
    if (why && !change->agent.mode && tracking_fold(marking->layer->tracking, change_inner(change)))
        why = NULL; /* it goes with a tree of build output */
    if (!why && change->old_path)
        why = flagged_path(change->old_path);
    if (!why)
        why = by_git(marking, change);
    if (!why && S_ISLNK(change->agent.mode))
        why = by_link(marking, change);
    return why ? why : by_loss(marking, change);
}

static const char *remark_on(const struct change *change)
{
    if (!S_ISREG(change->agent.mode))
        return NULL;
    if (change->agent.mode & (S_ISUID | S_ISGID))
        return "the set-id bit is dropped";
    if (S_ISREG(change->host.mode) && change->host.links > 1)
        return "its other hard links on the host keep the old version";
    return change->agent.links > 1 ? "a hard link is applied as a copy of its own" : NULL;
}

void flags_mark(const struct review *review, struct change *changes, size_t count)
{
    struct stage_layer *layer = change_layer(review, changes);
    struct marking marking = { review, layer, { .root = layer->upper_fd } };
    read_git_settings(&marking);
    for (struct change *change = changes; change < ARRAY_END(changes, count); change++) {
        if (S_ISFIFO(change->agent.mode))
            change->refused = "a FIFO cannot be applied";
        else if (S_ISSOCK(change->agent.mode))
            change->refused = "a socket cannot be applied";
        else if (S_ISBLK(change->agent.mode))
            change->refused = "a device cannot be applied";
        change->flagged = why_flagged(&marking, change);
        change->remark = remark_on(change);
    }
    cursor_clear(&marking.upper);
    strv_clear(&marking.hook_dirs);
    strv_clear(&marking.includes);
}
