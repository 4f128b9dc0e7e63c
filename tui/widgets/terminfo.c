#include "tui/widgets/terminfo.h"

#include "engine/base/mem.h"

#define MAGIC_WIDE_NUMBERS 01036

static void add_number(struct buf *out, long value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        buf_add_char(out, (char)((unsigned long)value >> 8 * i & 0xff));
}

static void add_shorts(struct buf *out, const size_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_number(out, (long)values[i], 2);
}

static void align(struct buf *out)
{
    if (out->len % 2)
        buf_add_char(out, 0);
}

/* The extended section: one flag, no numbers, no strings, and the flag's name. */
static void add_rgb_flag(struct buf *out)
{
    align(out);
    add_shorts(out, (size_t[]){ 1, 0, 0, 1, sizeof "RGB" }, 5);
    buf_add_char(out, 1);
    align(out);
    add_number(out, 0, 2);
    buf_add(out, "RGB", sizeof "RGB");
}

char *terminfo_encode(const struct terminfo *info, const char *name)
{
    AUTO_BUF struct buf offsets = { 0 };
    AUTO_BUF struct buf table = { 0 };
    for (size_t i = 0; i < info->string_count; i++) {
        add_number(&offsets, info->strings[i] ? (long)table.len : -1, 2);
        if (info->strings[i])
            buf_add(&table, info->strings[i], strlen(info->strings[i]) + 1);
    }
    AUTO_BUF struct buf entry = { 0 };
    const size_t header[] = { MAGIC_WIDE_NUMBERS, strlen(name) + 1,   info->flags.len,
                              info->number_count, info->string_count, table.len };
    add_shorts(&entry, header, ARRAY_LEN(header));
    buf_add(&entry, name, strlen(name) + 1);
    buf_add(&entry, info->flags.data, info->flags.len);
    align(&entry);
    for (size_t i = 0; i < info->number_count; i++)
        add_number(&entry, info->numbers[i], 4);
    buf_add(&entry, offsets.data, offsets.len);
    buf_add(&entry, table.data, table.len);
    add_rgb_flag(&entry);

    struct buf text = { 0 };
    buf_add_str(&text, "hex:");
    for (size_t i = 0; i < entry.len; i++)
        buf_printf(&text, "%02X", (unsigned char)entry.data[i]);
    return buf_take(&text);
}

void terminfo_clear(struct terminfo *info)
{
    buf_clear(&info->flags);
    free(info->numbers);
    free(info->strings);
}
