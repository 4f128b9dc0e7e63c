/* A stranger's exported session. Each line of the input becomes a sound frame, so that what lies
 * behind the compression is reached; a line "aPATH" or "hPATH" is short for an entry's head. */
#include "engine/stage/manifest.h"
#include "sessions/api/bundle.h"
#include "sessions/review/review.h"
#include "sessions/store/zframe.h"
#include "tests/fuzz/scratch.h"

static void add_frame(struct buf *out, const char *text, size_t len)
{
    static struct zframe packer;
    size_t start = out->len;
    buf_add(out, (char[8]){ 0 }, 8);
    if (len)
        zframe_pack(&packer, out, text, len, NULL);
    git_put_be32((uint8_t *)out->data + start, (uint32_t)(out->len - start - 8));
    git_put_be32((uint8_t *)out->data + start + 4, (uint32_t)len);
}

static void add_line(struct buf *out, const char *line, size_t len)
{
    static const int modes[] = { 0, S_IFREG | 0644, S_IFLNK | 0777, S_IFDIR | 0755 };
    AUTO_FREE char *head =
        len > 1 && (*line == 'a' || *line == 'h')
            ? xasprintf("{\"area\":\"%s\",\"layer\":0,\"mode\":%d,\"path\":\"%.*s\"}",
                        *line == 'a' ? "agent" : "host", modes[line[1] & 3], (int)len - 2, line + 2)
            : NULL;
    add_frame(out, head ? head : line, head ? strlen(head) : len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char about[] = "{\"project\":\"/p\",\"layers\":[\"/p\"]}";
    AUTO_BUF struct buf file = { 0 };
    buf_add_str(&file, BUNDLE_MAGIC);
    add_frame(&file, about, strlen(about));
    const char *line = (const char *)data, *end = line + size;
    for (const char *next; size && (next = memchr(line, '\n', (size_t)(end - line)));
         line = next + 1)
        add_line(&file, line, (size_t)(next - line));
    buf_add(&file, line, (size_t)(end - line));
    add_frame(&file, "", 0);

    AUTO_FD int fd = scratch_file("bundle", file.data, file.len);
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review *review = NULL;
    struct error err;
    if (bundle_import(fd, NULL, &session, &err) == 0) {
        review_load(&review, session, REVIEW_FOLD, &err);
        session_delete(session, NULL);
    }
    tree_remove(scratch_dir(), "projects");

    AUTO_TABLE struct table manifest = manifest_empty();
    AUTO_BUF struct buf piece = { 0 };
    rows_start(&piece,
               (struct rows_header){ .value_size = sizeof(struct item), .count = ROWS_GROWING });
    buf_add(&piece, data, size);
    return manifest_parse(&manifest, piece.data, piece.len) > 0;
}
