/* Any bytes to the emulator, with resizes: the result must not depend on how they are split, and
 * must survive a snapshot. Any bytes as a snapshot, too. */
#include "engine/base/mem.h"
#include "sessions/term/snapshot.h"

static void assert_same(const struct term *a, const struct term *b)
{
    AUTO_BUF struct buf first = { 0 }, second = { 0 };
    term_save(a, &first);
    term_save(b, &second);
    if (first.len != second.len || memcmp(first.data, second.data, first.len) != 0)
        abort();
}

static void assert_mirrored(struct term *term, struct term_mirror *known, struct term *mirror)
{
    AUTO_BUF struct buf update = { 0 };
    term_save_update(term, known, &update);
    if (!term_load_update(mirror, update.data, update.len))
        abort();
    assert_same(term, mirror);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4)
        return 0;
    const char *bytes = (const char *)data;
    int cols = data[0] % 40 + 1, rows = data[1] % 12 + 1;
    AUTO_TERM struct term *whole = term_new(cols, rows, 20), *split = term_new(cols, rows, 20);
    AUTO_TERM struct term *loaded = term_new(cols, rows, 20), *mirror = term_new(80, 24, 20);
    struct term_mirror known = { 0 };
    AUTO_BUF struct buf saved = { 0 };
    term_feed(whole, bytes + 4, size - 4);
    for (size_t i = 4; i < size; i++) {
        term_feed(split, bytes + i, 1);
        if (i % (data[2] % 7 + 1U) == 0)
            assert_mirrored(split, &known, mirror);
    }
    assert_same(whole, split);
    term_resize(split, data[2] % 40 + 1, data[3] % 12 + 1);
    assert_mirrored(split, &known, mirror);
    term_resize(whole, data[2] % 40 + 1, data[3] % 12 + 1);
    term_feed(whole, bytes + 4, size - 4);
    term_save(whole, &saved);
    if (!term_load(loaded, saved.data, saved.len))
        abort();
    assert_same(whole, loaded);
    term_load_update(loaded, bytes, size);
    term_feed(loaded, bytes, size);
    term_resize(loaded, cols, rows);
    return 0;
}
