/* What is read of the agent's repository: objects, deltas, packs, refs, configuration, an index. */
#include "engine/base/git_config.h"
#include "engine/base/git_index.h"
#include "sessions/git/pack.h"
#include "sessions/git/parse.h"
#include "sessions/git/refs.h"
#include "tests/fuzz/scratch.h"

static void ignore_setting(void *data, const char *key, const char *value)
{
    (void)data, (void)key, (void)value;
}

static void as_object(const char *start, const struct buf *bytes)
{
    AUTO_BUF struct buf text = { 0 };
    struct commit_links links;
    struct git_id id;
    buf_add_str(&text, start);
    buf_add(&text, buf_str(bytes), bytes->len);
    parse_commit(&text, GIT_ID_SHA1, &links);
    for (size_t i = 0; i < links.parent_count; i++)
        if (!parse_parent(&links, i).size)
            abort();
    parse_tag(&text, GIT_ID_SHA1, &id);
    parse_tree_is_sound(&text, GIT_ID_SHA1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF struct buf text = { 0 }, base = { 0 }, out = { 0 }, object = { 0 };
    buf_add(&text, data, size);
    buf_add_str(&base, "0123456789");
    as_object("", &text);
    as_object("tree 0123456789012345678901234567890123456789\n", &text);
    as_object("object 0123456789012345678901234567890123456789\n", &text);
    pack_apply_delta(&base, &text, &out, 1 << 20);

    AUTO_FD int fd = scratch_file("pack", data, size);
    struct pack pack = { fd, fd, GIT_ID_SHA1, .fanout = { 0, 7, [255] = 9 } };
    pack_read(&pack, size / 2 + 1, &object, 1 << 20);

    AUTO_REFS struct refs refs = { 0 };
    AUTO_GITINDEX struct gitindex index = { 0 };
    refs_add_packed(&refs, &text, (struct ref){ 0 });
    refs_resolve(&refs, buf_str(&text));
    gitconfig_parse(buf_str(&text), size, ignore_setting, NULL);
    if (gitindex_init(&index, data, size, GIT_ID_SHA1, NULL) == 0)
        gitindex_load(&index, NULL);
    return 0;
}
