#include "tui/screens/review/snapshot.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "sessions/git/commit_diff.h"
#include "sessions/review/patch.h"

#define MAX_LISTED_COMMITS 1000
#define MAX_HOME_FILES 200
#define SHORT_ID_DIGITS 7

static struct snapshot *snapshot_new(void)
{
    struct snapshot *snapshot = xcalloc(1, sizeof *snapshot);
    snapshot->references = 1;
    pthread_mutex_init(&snapshot->lock, NULL);
    return snapshot;
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || --snapshot->references > 0)
        return;
    for (size_t i = 0; i < snapshot->extra_count; i++) {
        free(snapshot->extras[i].key);
        free(snapshot->extras[i].label);
    }
    free(snapshot->extras);
    strv_clear(&snapshot->home_files);
    file_tree_clear(&snapshot->tree);
    diff_set_free(snapshot->set);
    commits_clear(&snapshot->commits);
    review_free(snapshot->review);
    session_free(snapshot->session);
    pthread_mutex_destroy(&snapshot->lock);
    free(snapshot);
}

static void add_move(struct snapshot *snapshot, struct ref_move *move)
{
    uint64_t stamp = move->host_moved;
    for (size_t i = 0; i < move->new_id.size; i++)
        stamp = stamp * 257 + move->new_id.bytes[i];
    *ARRAY_PUSH(snapshot->extras, snapshot->extra_count) =
        (struct extra){ EXTRA_MOVE, xasprintf("//%s:%s", move->place, move->ref),
                        xstrdup(move->summary), stamp, move };
    for (size_t i = 0; i < MIN(move->commit_count, MAX_LISTED_COMMITS); i++) {
        const struct commit *commit = &move->commits[i];
        const char *id = GIT_ID_HEX(&commit->id);
        *ARRAY_PUSH(snapshot->extras, snapshot->extra_count) =
            (struct extra){ EXTRA_COMMIT,
                            xasprintf("//%s:%s:%s", move->place, move->ref, id),
                            xasprintf("%.*s %s", SHORT_ID_DIGITS, id, commit->subject),
                            stamp,
                            move,
                            commit };
    }
}

static void add_warnings(struct snapshot *snapshot, const struct strv *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        *ARRAY_PUSH(snapshot->extras, snapshot->extra_count) =
            (struct extra){ EXTRA_WARNING, xasprintf("//!%s", warnings->items[i]),
                            xstrdup(warnings->items[i]) };
}

static void list_extras(struct snapshot *snapshot)
{
    review_commits(snapshot->review, &snapshot->commits);
    for (size_t i = 0; i < snapshot->commits.move_count; i++)
        add_move(snapshot, &snapshot->commits.moves[i]);
    add_warnings(snapshot, &snapshot->review->warnings);
    add_warnings(snapshot, &snapshot->commits.warnings);
    size_t count = review_home_files(snapshot->review, &snapshot->home_files, MAX_HOME_FILES);
    if (count > 0)
        *ARRAY_PUSH(snapshot->extras, snapshot->extra_count) =
            (struct extra){ EXTRA_HOME, xstrdup("//~"),
                            xasprintf("%zu file%s in its home", count, count == 1 ? "" : "s") };
}

int snapshot_load(struct snapshot **out, struct session *session, struct error *err)
{
    struct snapshot *snapshot = snapshot_new();
    snapshot->session = session;
    int rc = review_load(&snapshot->review, session, REVIEW_FOLD, err);
    if (rc < 0) {
        snapshot_release(snapshot);
        return rc;
    }
    const struct review *review = snapshot->review;
    struct entry *entries = xcalloc(review->count + 1, sizeof *entries);
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        entries[i] = (struct entry){ .path = change->path,
                                     .old_path = change->old_path,
                                     .change = change,
                                     .stamp = change->stamp,
                                     .ignored_len = change->fold,
                                     .letter = change_kind_letter(change->kind),
                                     .flagged = change->flagged != NULL,
                                     .conflict = change->conflict != NULL };
    }
    file_tree_init(&snapshot->tree, entries, review->count);
    list_extras(snapshot);
    *out = snapshot;
    return 0;
}

static enum change_kind kind_of(const struct diff_file *file)
{
    if (!file->old_mode || !file->new_mode)
        return file->old_mode ? CHANGE_DELETED : CHANGE_ADDED;
    if (file->old_path)
        return CHANGE_RENAMED;
    return (file->old_mode ^ file->new_mode) & S_IFMT ? CHANGE_TYPE : CHANGE_MODIFIED;
}

char snapshot_letter(const struct diff_file *file)
{
    return change_kind_letter(kind_of(file));
}

struct snapshot *snapshot_of_set(struct diff_set *set)
{
    struct snapshot *snapshot = snapshot_new();
    snapshot->set = set;
    struct entry *entries = xcalloc(set->count + 1, sizeof *entries);
    for (size_t i = 0; i < set->count; i++)
        entries[i] = (struct entry){ .path = set->files[i].path,
                                     .old_path = set->files[i].old_path,
                                     .letter = snapshot_letter(&set->files[i]) };
    file_tree_init(&snapshot->tree, entries, set->count);
    return snapshot;
}

int snapshot_sides(struct snapshot *snapshot, size_t entry, enum comparison comparison,
                   struct diff_side sides[2], struct error *err)
{
    if (snapshot->set) {
        pthread_mutex_lock(&snapshot->lock);
        int rc = diff_set_load(snapshot->set, entry, &sides[0], &sides[1], err);
        pthread_mutex_unlock(&snapshot->lock);
        return rc;
    }
    const struct change *change = snapshot->tree.entries[entry].change;
    enum change_side from = comparison == COMPARE_HOST_AGENT ? SIDE_HOST : SIDE_BASE;
    enum change_side to = comparison == COMPARE_BASE_HOST ? SIDE_HOST : SIDE_AGENT;
    int rc = review_side(snapshot->review, change, from, &sides[0], err);
    return rc < 0 ? rc : review_side(snapshot->review, change, to, &sides[1], err);
}

/* A commit's set, behind the lock of the snapshot that it reads through. */
struct guarded_set {
    struct diff_set base;
    struct diff_set *inner;
    struct snapshot *snapshot;
};

static int guarded_open(struct diff_set *base, size_t index, struct diff_side *old_side,
                        struct diff_side *new_side, struct error *err)
{
    struct guarded_set *set = (struct guarded_set *)base;
    pthread_mutex_lock(&set->snapshot->lock);
    int rc = set->inner->open(set->inner, index, old_side, new_side, err);
    pthread_mutex_unlock(&set->snapshot->lock);
    return rc;
}

static void guarded_destroy(struct diff_set *base)
{
    diff_set_free(((struct guarded_set *)base)->inner);
    free(base);
}

int snapshot_commit_set(struct snapshot *snapshot, const struct extra *extra, struct diff_set **out,
                        struct error *err)
{
    struct diff_set *inner = NULL;
    pthread_mutex_lock(&snapshot->lock);
    int rc = commit_diff_set(extra->move, extra->commit, &inner, err);
    pthread_mutex_unlock(&snapshot->lock);
    if (rc < 0)
        return rc;
    struct guarded_set *set = xmalloc(sizeof *set);
    *set = (struct guarded_set){
        { take_ptr(&inner->files), inner->count, guarded_open, guarded_destroy }, inner, snapshot
    };
    inner->count = 0;
    *out = &set->base;
    return 0;
}
