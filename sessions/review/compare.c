/* Two states of the staged files as one diff. Where only one of them has changed a path, the other
 * side is the host's: the original for the older state, and the present file for the newer. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/stage/content.h"
#include "sessions/review/internal.h"
#include "sessions/review/picture.h"

#define LINK_MAX_BYTES 4096

struct state {
    struct stage stage; /* released */
    struct picture picture;
    int store_fd;
    bool is_present; /* its content is in the upper directories */
};

/* One side of a file: `item`'s content, or else the host's. */
struct version {
    const struct state *state;
    const struct stage_layer *layer;
    const struct item *item;
    const struct record *original; /* if the host no longer has it */
    struct file_state file;
};

struct pair {
    char *path; /* as it is spelled */
    const char *inner;
    struct version sides[2];
};

struct comparison {
    struct diff_set base;
    struct state states[2];
    struct pair *pairs;
    size_t pair_count;
};

static int load_state(struct state *state, struct session *session, const char *label,
                      struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_JSON cJSON *record = NULL;
    state->store_fd = picture_open_store(session, false);
    state->is_present = str_eq(label, CHECKPOINT_NOW);
    if (!state->is_present) {
        int result = picture_find(session, label, &record, err);
        if (result < 0 || (result = picture_load(&state->picture, session, record, err)) < 0)
            return result;
        return access_open_stage(&state->stage, session, err);
    }
    int result = access_begin(&access, session, ACCESS_READ, err);
    if (result < 0 || (result = picture_capture(&state->picture, &access, -1, err)) < 0)
        return result;
    stage_move(&state->stage, &access.stage);
    stage_release(&state->stage);
    return 0;
}

static const struct table *manifest_of(const struct state *state, const char *root)
{
    static const struct table none;
    for (size_t i = 0; i < state->stage.layer_count; i++)
        if (str_eq(state->stage.layers[i]->root, root))
            return &state->picture.layers[i];
    return &none;
}

static struct version staged_version(const struct state *state, const struct stage_layer *layer,
                                     const struct item *item)
{
    return (struct version){ state, layer, item, NULL,
                             item_has_content(item) ? item->state : (struct file_state){ 0 } };
}

static struct version host_version(const struct stage_layer *layer, const char *path,
                                   const struct item *changed, bool is_older)
{
    AUTO_CURSOR struct cursor host = { .root = layer->host_fd };
    struct version version = { .layer = layer };
    const struct file_state *base = &changed->record.base;
    node_state(cursor_at(&host, path), &version.file);
    AUTO_BUF struct buf bytes = { 0 };
    if (is_older && !state_same(base, &version.file) &&
        (!state_is_file(base) || read_original(layer, path, &changed->record, &bytes) == 0)) {
        version.original = &changed->record;
        version.file = *base;
    }
    if (!S_ISREG(version.file.mode) && !S_ISLNK(version.file.mode))
        version.file = (struct file_state){ 0 };
    return version;
}

static bool are_equal(const struct version *staged, const struct version *other, const char *path)
{
    if (staged->file.mode != other->file.mode || staged->file.size != other->file.size)
        return false;
    if (!staged->file.mode || other->item || other->original)
        return !staged->file.mode ||
               (other->item && git_id_equal(&staged->item->content, &other->item->content));
    AUTO_CURSOR struct cursor host = { .root = other->layer->host_fd };
    struct git_id id;
    return content_put_node(-1, cursor_at(&host, path), &other->file, &id) == 0 &&
           git_id_equal(&id, &staged->item->content);
}

static void find_pairs(struct comparison *job, const struct session *session, size_t side,
                       size_t index)
{
    const struct state *state = &job->states[side], *other = &job->states[!side];
    const struct stage_layer *layer = state->stage.layers[index], *other_layer = layer;
    const struct table *theirs = manifest_of(other, layer->root);
    if (theirs->rows)
        other_layer = other->stage.layers[theirs - other->picture.layers];
    for (const struct table_row *row = state->picture.layers[index].rows; row; row = row->hh.next) {
        const char *path = row->hh.key;
        const struct item *item = (const struct item *)row->value, *peer = table_find(theirs, path);
        bool both = peer && (peer->flags & ITEM_CHANGED);
        if (!(item->flags & ITEM_CHANGED) || (both && side == 0) ||
            manifest_leaves_out(theirs, path))
            continue;
        struct pair pair = { .inner = path };
        pair.sides[side] = staged_version(state, layer, item);
        pair.sides[!side] = both || (peer && item_has_content(peer))
                                ? staged_version(other, other_layer, peer)
                                : host_version(layer, path, item, side == 1);
        if (are_equal(&pair.sides[side], &pair.sides[!side], path))
            continue;
        pair.path = review_spell(session, layer->root, path);
        *ARRAY_PUSH(job->pairs, job->pair_count) = pair;
    }
}

static int open_version(const struct version *version, const char *path, struct diff_side *out)
{
    out->mode = version->file.mode;
    if (!out->mode)
        return 0;
    if (version->original)
        return read_original(version->layer, path, version->original, &out->bytes);
    if (version->item && !version->state->is_present)
        return S_ISLNK(out->mode)
                   ? content_read(version->state->store_fd, &version->item->content, &out->bytes,
                                  LINK_MAX_BYTES)
                   : (out->fd = content_open(version->state->store_fd, &version->item->content));
    AUTO_CURSOR struct cursor dirs = { .root = version->item ? version->layer->upper_fd
                                                             : version->layer->host_fd };
    struct node node = cursor_at(&dirs, path);
    return S_ISLNK(out->mode) ? node_read(node, out->mode, &out->bytes, LINK_MAX_BYTES)
                              : (out->fd = node_open(node));
}

static int open_pair(struct diff_set *set, size_t index, struct diff_side *old_side,
                     struct diff_side *new_side, struct error *err)
{
    const struct pair *pair = &((struct comparison *)set)->pairs[index];
    int result = open_version(&pair->sides[0], pair->inner, old_side);
    if (result >= 0)
        result = open_version(&pair->sides[1], pair->inner, new_side);
    return result < 0 ? error_set(err, -result, "cannot read a version of '%s'", pair->path) : 0;
}

static void destroy(struct diff_set *set)
{
    struct comparison *job = (struct comparison *)set;
    for (size_t i = 0; i < job->pair_count; i++)
        free(job->pairs[i].path);
    for (size_t side = 0; side < 2; side++) {
        stage_clear(&job->states[side].stage);
        picture_clear(&job->states[side].picture);
        drop_fd(&job->states[side].store_fd);
    }
    free(job->pairs);
    free(job);
}

static int by_path(const void *a, const void *b)
{
    return path_compare(((const struct pair *)a)->path, ((const struct pair *)b)->path);
}

int checkpoint_compare(struct session *old_session, const char *old_label,
                       struct session *new_session, const char *new_label, struct diff_set **out,
                       struct error *err)
{
    if (!str_eq(old_session->project, new_session->project))
        return error_say(err, EINVAL, "%s and %s are sessions of two projects",
                         session_label(old_session), session_label(new_session));
    struct comparison *job = xmalloc(sizeof *job);
    *job = (struct comparison){ { .open = open_pair, .destroy = destroy },
                                { { .store_fd = -1 }, { .store_fd = -1 } } };
    AUTO_DIFF_SET struct diff_set *set = &job->base;
    int result = load_state(&job->states[0], old_session, old_label, err);
    if (result < 0 || (result = load_state(&job->states[1], new_session, new_label, err)) < 0)
        return result;
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < job->states[side].picture.count; i++)
            find_pairs(job, new_session, side, i);
    if (job->pair_count)
        qsort(job->pairs, job->pair_count, sizeof *job->pairs, by_path);
    for (const struct pair *pair = job->pairs; pair < ARRAY_END(job->pairs, job->pair_count);
         pair++)
        diff_set_add(set, pair->path, NULL, pair->sides[0].file.mode, pair->sides[1].file.mode);
    *out = take_ptr(&set);
    return 0;
}
