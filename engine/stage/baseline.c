#include "engine/stage/baseline.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/tracking.h"

#define ORIGINALS STAGE_DIR "/originals"
#define ORIGINALS_MAX_BYTES ((off_t)2 << 30)
#define ORIGINAL_MAX_BYTES (16U << 20)
#define SETTLED_ORIGINAL_MAX_BYTES (1U << 20) /* these are kept on the chance of a later edit */
#define HASHED_MAX_BYTES (256U << 20)

/* One write, so that forks of a session can share the file. Returns a record's `kept`. */
static uint64_t append_bytes(int fd, const struct buf *bytes)
{
    if (!bytes->len)
        return 1;
    if (write(fd, bytes->data, bytes->len) != (ssize_t)bytes->len)
        return 0;
    off_t end = lseek(fd, 0, SEEK_CUR);
    return end < 0 ? 0 : (uint64_t)end - bytes->len + 1;
}

uint64_t originals_append(int fd, struct node node, const struct file_state *state)
{
    AUTO_BUF struct buf bytes = { 0 };
    struct file_state after;
    buf_reserve(&bytes, (size_t)state->size + 2048);
    if (node_read(node, state->mode, &bytes, (size_t)state->size) < 0 || bytes.len != state->size ||
        node_state(node, &after) < 0 || !state_same(state, &after))
        return 0;
    return append_bytes(fd, &bytes);
}

/* Returns the file to append to, if `size` more bytes may be kept. */
static int make_room(struct stage *stage, uint64_t size)
{
    if (stage->originals_fd == -1 && stage_make_dir(stage) == 0) {
        stage->originals_fd =
            tree_open(stage->session_fd, ORIGINALS, O_WRONLY | O_APPEND | O_CREAT, 0600);
        if (lseek(stage->originals_fd, 0, SEEK_END) > ORIGINALS_MAX_BYTES)
            stage->keep_budget = 0;
    }
    if (size > stage->keep_budget)
        return -EFBIG;
    stage->keep_budget -= size;
    return stage->originals_fd;
}

static void keep_original(struct stage *stage, struct record *record, struct node node,
                          uint64_t limit)
{
    int fd = record->base.size <= limit ? make_room(stage, record->base.size) : -EFBIG;
    if (fd >= 0)
        record->kept = originals_append(fd, node, &record->base);
}

static int read_kept(const struct stage *stage, const char *file, const struct record *record,
                     struct buf *out)
{
    if (!record->kept || record->base.size > ORIGINAL_MAX_BYTES)
        return -ENOENT;
    size_t size = (size_t)record->base.size;
    if (!size)
        return 0;
    AUTO_FD int fd = tree_open(stage->session_fd, file, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0 ||
        pread(fd, buf_reserve(out, size), size, (off_t)(record->kept - 1)) != (ssize_t)size)
        return -ENOENT;
    buf_commit(out, size);
    return 0;
}

int baseline_read(const struct stage *stage, const struct record *record, struct buf *out)
{
    return read_kept(stage, ORIGINALS, record, out);
}

bool baseline_matches(const struct stage_layer *layer, const struct record *record,
                      struct node node, const struct file_state *state)
{
    if ((record->flags & RECORD_UNKNOWN) || state->size != record->base.size ||
        (state->mode & S_IFMT) != (record->base.mode & S_IFMT))
        return false;
    if (!state->size)
        return true;
    AUTO_BUF struct buf kept = { 0 }, bytes = { 0 };
    if (baseline_read(layer->stage, record, &kept) == 0)
        return node_read(node, state->mode, &bytes, kept.len) == 0 && bytes.len == kept.len &&
               memcmp(buf_str(&bytes), buf_str(&kept), kept.len) == 0;
    struct git_id id;
    return (record->flags & RECORD_CLEAN) && state->size <= HASHED_MAX_BYTES &&
           node_blob_id(node, state, record->id.size, &id) == 0 && git_id_equal(&id, &record->id);
}

struct record baseline_guess(const struct file_state *host, const struct record *parent,
                             int64_t since_ns)
{
    struct record record = { .base = *host };
    bool recent = host->ctime_ns >= since_ns;
    if (state_is_file(host) && (recent || (parent->flags & RECORD_MOVED)))
        record.flags = RECORD_UNKNOWN;
    /* A change of names sets both times. Being renamed sets the ctime alone. */
    if (S_ISDIR(host->mode) &&
        ((recent && host->ctime_ns != host->mtime_ns) || (parent->flags & RECORD_MOVED)))
        record.flags = RECORD_MOVED;
    return record;
}

static const struct record *surveyed(struct stage_layer *layer, const char *path)
{
    if (!layer->survey_loaded) {
        table_load(&layer->survey, layer->stage->session_fd, stage_file(layer, "survey").text);
        if (layer->survey.header.fields[0] != layer->since_ns)
            table_clear(&layer->survey); /* another run's */
        layer->survey_loaded = true;
    }
    return table_find(&layer->survey, path);
}

const struct record *baseline_peek(struct stage_layer *layer, const char *path)
{
    const struct record *record = table_find(&layer->ledger, path);
    return record || !layer->since_ns ? record : surveyed(layer, path);
}

/* The survey's copies go when the run ends, so the one that is needed moves to the originals. */
static struct record adopt(struct stage_layer *layer, const struct record *found)
{
    struct record record = *found;
    AUTO_BUF struct buf bytes = { 0 };
    int fd = read_kept(layer->stage, stage_file(layer, "copies").text, found, &bytes);
    if (fd == 0)
        fd = make_room(layer->stage, bytes.len);
    record.kept = fd >= 0 ? append_bytes(fd, &bytes) : 0;
    return record;
}

static struct record work_out(struct stage_layer *layer, const struct sighting *seen)
{
    if (!S_ISDIR(seen->parent->base.mode) || (seen->parent->flags & RECORD_FRESH))
        return (struct record){ 0 };
    /* Nothing has happened in the directory: the survey would only repeat what the host says. */
    if (!seen->host.mode && !seen->parent_stirred && !(seen->parent->flags & RECORD_MOVED))
        return (struct record){ 0 };
    const struct record *found = surveyed(layer, seen->path);
    if (found)
        return adopt(layer, found);
    AUTO_FREE char *dir = path_parent(seen->path);
    const struct record *listing = surveyed(layer, dir);
    uint32_t listed = listing ? listing->flags & (RECORD_LISTED | RECORD_STIRRED) : 0;
    if (seen->host.mode && !listed)
        return baseline_guess(&seen->host, seen->parent, layer->since_ns);
    if (listed == RECORD_LISTED)
        return (struct record){ 0 };
    /* The host may have deleted it before anyone looked. */
    if (node_was_copied_up(seen->upper_node, seen->agent.mode) ||
        (S_ISREG(seen->agent.mode) && tracking_find(layer->tracking, seen->path, NULL).entry))
        return (struct record){ .base.mode = seen->agent.mode,
                                .flags = S_ISDIR(seen->agent.mode) ? 0 : RECORD_UNKNOWN };
    return (struct record){ 0 };
}

struct record *baseline_find(struct stage_layer *layer, const struct sighting *seen,
                             struct record *blank)
{
    struct record *record = table_find(&layer->ledger, seen->path);
    if (record)
        return record;
    *blank = layer->since_ns ? work_out(layer, seen) : (struct record){ 0 };
    if (!layer->since_ns)
        return blank;
    record = table_put(&layer->ledger, seen->path);
    *record = *blank;
    layer->dirty = true;
    return record;
}

static void ask_git(struct stage_layer *layer, const struct sighting *seen, struct record *record)
{
    struct tracked tracked = tracking_find(layer->tracking, seen->path, &seen->host_stat);
    record->flags |= RECORD_DESCRIBED;
    if (!tracked.entry) {
        if (tracked.in_repository && !tracking_ignores(layer->tracking, seen->path))
            record->flags |= RECORD_UNCOMMITTED;
        return;
    }
    record->id = tracked.entry->id;
    struct git_id id;
    bool clean =
        tracked.clean || (seen->host.size <= HASHED_MAX_BYTES &&
                          node_blob_id(seen->host_node, &seen->host, record->id.size, &id) == 0 &&
                          git_id_equal(&id, &record->id));
    record->flags |= RECORD_TRACKED | (clean ? RECORD_CLEAN : RECORD_UNCOMMITTED);
}

void baseline_describe(struct stage_layer *layer, const struct sighting *seen,
                       struct record *record, bool keep)
{
    if (!(record->flags & RECORD_DESCRIBED)) {
        ask_git(layer, seen, record);
        layer->dirty = true;
    }
    if (keep && layer->since_ns && !record->kept && !(record->flags & RECORD_CLEAN)) {
        keep_original(layer->stage, record, seen->host_node, ORIGINAL_MAX_BYTES);
        layer->dirty |= record->kept != 0;
    }
}

struct record *baseline_settle(struct stage_layer *layer, const char *path, struct node node,
                               const struct file_state *host)
{
    uint32_t flags = 0;
    if (S_ISDIR(host->mode)) {
        const struct record *old = baseline_peek(layer, path);
        bool same = old && S_ISDIR(old->base.mode) && old->base.inode == host->inode;
        flags = same ? old->flags : RECORD_FRESH;
    }
    struct record *record = table_put(&layer->ledger, path);
    if (state_is_file(host) && state_same(&record->base, host) && !(record->flags & RECORD_UNKNOWN))
        return record;
    *record = (struct record){ .base = *host, .flags = flags };
    if ((S_ISREG(host->mode) || S_ISLNK(host->mode)) && !tracking_ignores(layer->tracking, path))
        keep_original(layer->stage, record, node, SETTLED_ORIGINAL_MAX_BYTES);
    layer->dirty = true;
    return record;
}
