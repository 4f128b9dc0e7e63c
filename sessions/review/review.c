/* Loading a review, and the questions that need no decision. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/policy/explain.h"
#include "engine/stage/recall.h"
#include "engine/stage/renames.h"
#include "engine/stage/tracking.h"
#include "sessions/review/internal.h"

#define UNDO_KEPT_S (14 * 24 * 3600)
#define TICK_MAX_NS 20000000

char *review_spell(const struct session *session, const char *root, const char *inner)
{
    AUTO_FREE char *absolute = path_join(root, inner);
    const char *below = path_below(session->project, absolute);
    return below && *below ? xstrdup(below) : take_ptr(&absolute);
}

/* The spelled path and the inner one end alike, so the longer holds both. */
static char *respell(const struct session *session, const char *root, char *inner,
                     int32_t *inner_at)
{
    char *spelled = review_spell(session, root, inner);
    *inner_at = (int32_t)strlen(spelled) - (int32_t)strlen(inner);
    free(*inner_at < 0 ? spelled : inner);
    return *inner_at < 0 ? inner - *inner_at : spelled;
}

static void free_path(char *path, int32_t inner_at)
{
    if (path)
        free(path + MIN(inner_at, 0));
}

static void spell_paths(const struct session *session, const char *root, struct change *change)
{
    change->path = respell(session, root, change->path, &change->inner_at);
    if (change->old_path)
        change->old_path = respell(session, root, change->old_path, &change->old_inner_at);
}

static void take_changes(struct review *review, struct stage_layer *layer, struct scan *scan,
                         unsigned options)
{
    size_t count = scan->count;
    if (review->count) {
        review->changes =
            xreallocarray(review->changes, review->count + count, sizeof *review->changes);
        memcpy(review->changes + review->count, scan->changes, count * sizeof *review->changes);
    } else {
        review->changes = take_ptr(&scan->changes);
    }
    struct change *first = review->changes + review->count;
    review->count += count;
    scan->count = 0;
    bool is_project = str_eq(layer->root, review->session->project);
    for (struct change *change = first; change < ARRAY_END(first, count); change++) {
        size_t fold = options & REVIEW_FOLD ? tracking_fold(layer->tracking, change->path) : 0;
        if (!is_project)
            spell_paths(review->session, layer->root, change);
        if (fold) {
            fold += change_inner(change)[fold - 1] != '/';
            change->fold = (uint32_t)MAX((int64_t)fold + change->inner_at, 0);
        }
        AUTO_BUF struct buf original = { 0 };
        if (change->conflict && state_is_file(&change->base) && !change->base_lost)
            change->base_lost = read_base(review, change, &original) < 0;
    }
    flags_mark(review, first, count);
}

static int by_spelling(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    int order = (*first == '/') - (*second == '/');
    return order ? order : path_compare(first, second);
}

/* Once the clock has moved on from the newest ctime, any further write changes a stamp. */
static void wait_out_tick(int64_t newest_ns)
{
    while (clock_ns(CLOCK_REALTIME_COARSE) <= newest_ns &&
           newest_ns < clock_ns(CLOCK_REALTIME) + TICK_MAX_NS)
        nanosleep(&(struct timespec){ .tv_nsec = 500000 }, NULL);
}

static int load(struct review *review, unsigned options, struct error *err)
{
    struct session *session = review->session;
    struct stage *stage = &review->state->stage;
    AUTO_ACCESS struct access access = ACCESS_INIT;
    int result = access_begin(&access, session, ACCESS_READ, err);
    if (result < 0)
        return result;
    stage_move(stage, &access.stage);
    int64_t newest_ns = 0;
    bool sorted = true;
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        AUTO_SCAN struct scan scan = { 0 };
        if ((result = recall_scan(layer, &scan, err)) < 0)
            return result;
        review->state->live |= layer->since_ns != 0;
        newest_ns = MAX(newest_ns, scan.newest_ns);
        for (size_t d = 0; d < scan.git_dirs.count; d++)
            strv_add_owned(&review->git_dirs,
                           review_spell(session, layer->root, scan.git_dirs.items[d]));
        if (!scan.count)
            continue;
        if (layer->host_fd < 0)
            strv_add_owned(&review->warnings, xasprintf("'%s' is gone from the host", layer->root));
        sorted = !review->count && str_eq(layer->root, session->project);
        renames_find(layer, &scan);
        take_changes(review, layer, &scan, options);
    }
    stage_save(stage, false, NULL); /* on a full disk, the next load works it out again */
    stage_release(stage);
    if (!sorted)
        qsort(review->changes, review->count, sizeof *review->changes, by_spelling);
    shown_compare(review);
    wait_out_tick(newest_ns);
    return 0;
}

int review_load(struct review **out, struct session *session, unsigned options, struct error *err)
{
    AUTO_REVIEW struct review *review = xcalloc(1, sizeof *review);
    review->session = session;
    review->state = xcalloc(1, sizeof *review->state);
    review->state->digests.header.value_size = sizeof(struct git_id);
    review->state->shown_digests.header.value_size = sizeof(struct git_id);
    pthread_mutex_init(&review->state->lock, NULL);
    int result = load(review, options, err);
    if (result == 0)
        *out = take_ptr(&review);
    return result;
}

void review_free(struct review *review)
{
    if (!review)
        return;
    for (size_t i = 0; i < review->count; i++) {
        free_path(review->changes[i].path, review->changes[i].inner_at);
        free_path(review->changes[i].old_path, review->changes[i].old_inner_at);
    }
    free(review->changes);
    strv_clear(&review->git_dirs);
    strv_clear(&review->warnings);
    stage_clear(&review->state->stage);
    table_clear(&review->state->digests);
    table_clear(&review->state->shown_digests);
    pthread_mutex_destroy(&review->state->lock);
    free(review->state);
    free(review);
}

cJSON *review_change_json(const struct change *change)
{
    cJSON *json = cJSON_CreateObject();
    json_add_name(json, "path", change->path);
    cJSON_AddStringToObject(json, "kind", change_kind_name(change->kind));
    if (change->old_path)
        json_add_name(json, "old_path", change->old_path);
    cJSON_AddBoolToObject(json, "conflict", change->conflict != NULL);
    cJSON_AddBoolToObject(json, "flagged", change->flagged != NULL);
    const char *const reasons[][2] = {
        { "conflict_reason", change->conflict },
        { "flagged_reason", change->flagged },
        { "refused", change->refused },
        { "remark", change->remark },
    };
    for (size_t i = 0; i < ARRAY_LEN(reasons); i++)
        if (reasons[i][1])
            cJSON_AddStringToObject(json, reasons[i][0], reasons[i][1]);
    if (change->unseen)
        cJSON_AddTrueToObject(json, "unseen");
    return json;
}

size_t review_home_files(const struct review *review, struct strv *paths, size_t limit)
{
    return explain_home_files(review->session->dir_fd, paths, limit);
}

void review_commits(const struct review *review, struct commit_set *set)
{
    commits_load(set, review->session, &review->git_dirs);
}

int review_has_work(struct session *session, struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_STRV struct strv git_dirs = { 0 };
    int result = access_begin(&access, session, ACCESS_READ, err);
    for (size_t i = 0; result == 0 && i < access.stage.layer_count; i++) {
        struct stage_layer *layer = access.stage.layers[i];
        AUTO_SCAN struct scan scan = { .purpose = SCAN_FIRST };
        if ((result = scan_layer(layer, &scan, err)) == 0 && scan.count)
            return 1;
        for (size_t d = 0; d < scan.git_dirs.count; d++)
            strv_add_owned(&git_dirs, path_join(layer->root, scan.git_dirs.items[d]));
    }
    if (result < 0 || !git_dirs.count)
        return result;
    AUTO_COMMITS struct commit_set set = { 0 };
    commits_load(&set, session, &git_dirs);
    return set.move_count > 0;
}

static void forget_git_half(void *session, uint64_t number)
{
    commits_forget(session, number);
}

int review_expire(const struct session *session)
{
    return history_expire(session->dir_fd, UNDO_KEPT_S, forget_git_half, (void *)session);
}

int review_check_own(const struct session *session, struct error *err)
{
    if (!json_bool(session->extra, "imported"))
        return 0;
    return error_say(err, EROFS,
                     "%s was imported, so it has no project here; to take its changes: "
                     "holdfast diff %s | git apply",
                     session_label(session), session_label(session));
}
