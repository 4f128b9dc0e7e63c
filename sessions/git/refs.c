#include "sessions/git/refs.h"

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/node.h"

#define LINE_MAX_BYTES 4096
#define PACKED_MAX_BYTES (256U << 20)
#define DEPTH_MAX 64

char *refs_read_line(int dir_fd, const char *path)
{
    AUTO_BUF struct buf text = { 0 };
    if (dir_fd < 0 || tree_read_file(dir_fd, path, &text, LINE_MAX_BYTES, NULL) < 0)
        return NULL;
    return xstrndup(buf_str(&text), strcspn(buf_str(&text), "\r\n"));
}

/* Of a line "ID NAME": the name, which the caller frees; NULL for any other line. */
static char *packed_name(const char *line, const char *end, struct git_id *id)
{
    const char *space = memchr(line, ' ', (size_t)(end - line));
    return space && git_id_parse(id, line, (size_t)(space - line))
               ? xstrndup(space + 1, (size_t)(end - space - 1))
               : NULL;
}

void refs_add_packed(struct refs *refs, const struct buf *text, struct ref origin)
{
    refs->by_name.header.value_size = sizeof(struct ref);
    origin.packed = true;
    for (const char *line = buf_str(text), *end; (end = strchr(line, '\n')); line = end + 1) {
        AUTO_FREE char *name = packed_name(line, end, &origin.id);
        if (name)
            *(struct ref *)table_put(&refs->by_name, name) = origin;
    }
}

void refs_drop_packed(const struct buf *text, const struct strv *names, struct buf *out)
{
    bool dropping = false;
    for (const char *line = buf_str(text), *end; (end = strchr(line, '\n')); line = end + 1) {
        struct git_id id;
        AUTO_FREE char *name = packed_name(line, end, &id);
        if (*line != '^') /* which says what the tag above it leads to */
            dropping = name && strv_has(names, name);
        if (!dropping)
            buf_add(out, line, (size_t)(end + 1 - line));
    }
}

/* Whichever side decides `name`: the upper one if it has anything there. */
static struct file_state look(int host_fd, int upper_fd, const char *name, bool *staged)
{
    struct file_state state;
    node_state((struct node){ upper_fd < 0 ? -ENOENT : upper_fd, name }, &state);
    *staged = state.mode != 0;
    if (!*staged)
        node_state((struct node){ host_fd < 0 ? -ENOENT : host_fd, name }, &state);
    return state;
}

static void read_loose(struct refs *refs, int host_fd, int upper_fd, const char *path, int depth)
{
    const char *name = path_name(path);
    struct ref ref = { 0 };
    struct file_state state = look(host_fd, upper_fd, name, &ref.staged);
    if (S_ISREG(state.mode) && !str_ends(name, ".lock")) {
        AUTO_FREE char *line = refs_read_line(ref.staged ? upper_fd : host_fd, name);
        ref.ctime_ns = state.ctime_ns;
        if (line && git_id_parse(&ref.id, line, strlen(line)))
            *(struct ref *)table_put(&refs->by_name, path) = ref;
    }
    if (!S_ISDIR(state.mode) || depth == DEPTH_MAX)
        return;
    AUTO_FD int upper = ref.staged ? node_open_dir((struct node){ upper_fd, name }) : -1;
    AUTO_FD int host = host_fd < 0 || (upper >= 0 && dir_is_opaque(upper))
                           ? -1
                           : node_open_dir((struct node){ host_fd, name });
    AUTO_STRV struct strv names = { 0 };
    node_list(upper, &names);
    node_list(host, &names);
    strv_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *child = path_join(path, names.items[i]);
        if (i == 0 || !str_eq(names.items[i], names.items[i - 1]))
            read_loose(refs, host, upper, child, depth + 1);
    }
}

void refs_read(struct refs *refs, int host_fd, int upper_fd)
{
    struct ref origin = { 0 };
    AUTO_BUF struct buf text = { 0 };
    struct file_state state = look(host_fd, upper_fd, "packed-refs", &origin.staged);
    refs->packed_ctime_ns = origin.ctime_ns = state.ctime_ns;
    if (S_ISREG(state.mode))
        tree_read_file(origin.staged ? upper_fd : host_fd, "packed-refs", &text, PACKED_MAX_BYTES,
                       NULL);
    refs_add_packed(refs, &text, origin);
    read_loose(refs, host_fd, upper_fd, "refs", 0);
}

void refs_clear(struct refs *refs)
{
    table_clear(&refs->by_name);
}

struct git_id refs_id(const struct refs *refs, const char *name)
{
    const struct ref *ref = table_find(&refs->by_name, name);
    return ref ? ref->id : (struct git_id){ 0 };
}

const char *refs_branch_of(const char *head)
{
    return head && str_starts(head, "ref: " REFS_HEADS) && refs_name_is_valid(head + 5) ? head + 5
                                                                                        : NULL;
}

struct git_id refs_resolve(const struct refs *refs, const char *head)
{
    struct git_id id = { 0 };
    if (refs_branch_of(head))
        return refs_id(refs, refs_branch_of(head));
    if (head)
        git_id_parse(&id, head, strlen(head));
    return id;
}

bool refs_name_is_valid(const char *name)
{
    static const char *const banned[] = { "..", "//", "/.", "@{", ".lock/" };
    for (size_t i = 0; i < ARRAY_LEN(banned); i++)
        if (strstr(name, banned[i]))
            return false;
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr("\x7f~^:?*[\\", *at))
            return false;
    return str_starts(name, "refs/") && !str_ends(name, "/") && !str_ends(name, ".") &&
           !str_ends(name, ".lock");
}

bool refs_name_is_blocked(const struct refs *refs, const char *name)
{
    for (const struct table_row *row = refs->by_name.rows; row; row = row->hh.next)
        if (!str_eq(row->hh.key, name) &&
            (path_within(row->hh.key, name) || path_within(name, row->hh.key)))
            return true;
    return false;
}
