/* One list of fields serves saving and loading, so the two cannot drift apart. Recordings hold
 * this format: a change needs a new RECORDING_VERSION. */
#include <zlib.h>

#include "sessions/term/snapshot.h"

#include "engine/base/mem.h"
#include "sessions/term/state.h"
#include "sessions/term/varint.h"

#define PACKED_ROW_MAX_BYTES (32 * TERM_MAX_COLS)
#define MAX_ROW_NUMBER (INT64_MAX / 4)

struct codec {
    /* An update leaves out the rows that the mirror has, which is never fed and so keeps them. */
    bool update;
    struct term_mirror *mirror; /* when saving one */
    uint64_t *last_stamp;       /* likewise */
    struct buf *out;            /* NULL when loading */
    struct varint_reader in;
    struct buf scratch;
};

static void code_u32(struct codec *codec, uint32_t *value, uint32_t max)
{
    if (codec->out)
        varint_add(codec->out, *value);
    else
        *value = (uint32_t)varint_read(&codec->in, max);
}

static void code_int(struct codec *codec, int *value, int max)
{
    code_u32(codec, (uint32_t *)value, (uint32_t)max);
}

/* Returns the bytes that were read, or `bytes`. */
static const char *code_bytes(struct codec *codec, const void *bytes, size_t *len, size_t max)
{
    if (!codec->out)
        return varint_read_bytes(&codec->in, max, len);
    varint_add_bytes(codec->out, bytes, *len);
    return bytes;
}

static void code_cursor(struct codec *codec, struct cursor *cursor, int cols, int rows)
{
    int attrs = cursor->pen.attrs;
    code_int(codec, &cursor->x, cols);
    code_int(codec, &cursor->y, rows - 1);
    code_u32(codec, &cursor->pen.fg, UINT32_MAX);
    code_u32(codec, &cursor->pen.bg, UINT32_MAX);
    code_int(codec, &attrs, UINT8_MAX);
    code_int(codec, &cursor->graphics, 3);
    code_int(codec, &cursor->charset, 1);
    cursor->pen.attrs = (uint16_t)attrs;
    cursor->pen.fg = colour_checked(cursor->pen.fg);
    cursor->pen.bg = colour_checked(cursor->pen.bg);
}

/* Returns whether the row follows. */
static bool code_row_is_new(struct codec *codec, struct row *row, bool alternate, int y)
{
    if (!codec->out)
        return varint_read(&codec->in, 1);
    uint64_t *known = &codec->mirror->stamps[alternate][y];
    if (!row->stamp)
        row->stamp = ++*codec->last_stamp;
    bool is_new = *known != row->stamp;
    *known = row->stamp;
    varint_add(codec->out, is_new);
    return is_new;
}

static void code_screen(struct codec *codec, struct term *term, bool alternate)
{
    struct screen *screen = alternate ? &term->alternate : &term->main;
    code_cursor(codec, &screen->saved, TERM_MAX_COLS, TERM_MAX_ROWS);
    code_int(codec, &screen->saved_origin, 1);
    code_u32(codec, &screen->key_flags, (1U << KEY_STACK_DEPTH) - 1);
    for (int y = 0; y < term->rows; y++) {
        if (codec->update && !code_row_is_new(codec, &screen->rows[y], alternate, y))
            continue;
        buf_truncate(&codec->scratch, 0);
        if (codec->out)
            row_pack(&screen->rows[y], &codec->scratch);
        size_t len = codec->scratch.len;
        const char *bytes = code_bytes(codec, codec->scratch.data, &len, PACKED_ROW_MAX_BYTES);
        if (codec->out)
            continue;
        row_unpack(&screen->rows[y], term->cols, bytes, len);
        if (codec->update)
            screen->rows[y].digest =
                (uint32_t)crc32_z((uLong)term->cols, (const Bytef *)bytes, len) | 1;
    }
}

static void code_parser(struct codec *codec, struct parser *parser)
{
    /* A longer string is a clipboard write, which leaves no trace on the screen. */
    size_t len = parser->string.len;
    if (len > SHORT_STRING_BYTES) {
        parser->spoiled = true;
        len = 0;
    }
    const char *string = code_bytes(codec, buf_str(&parser->string), &len, SHORT_STRING_BYTES);
    size_t partial_len = (size_t)parser->partial_len;
    const char *partial = code_bytes(codec, parser->partial, &partial_len, 3);
    if (!codec->out) {
        buf_truncate(&parser->string, 0);
        buf_add(&parser->string, string, len);
        memcpy(parser->partial, partial, partial_len);
        parser->partial_len = (int)partial_len;
    }
    code_int(codec, &parser->state, PARSE_IGNORED_STRING);
    code_int(codec, &parser->prefix, '?');
    code_int(codec, &parser->intermediate, '/');
    code_int(codec, &parser->spoiled, 1);
    code_u32(codec, &parser->joined, UINT32_MAX);
    code_int(codec, &parser->last_param, MAX_PARAMS - 1);
    for (int i = 0; i <= parser->last_param; i++)
        code_int(codec, &parser->params[i], MAX_PARAM);
}

/* Everything that follows the size. */
static void code_term(struct codec *codec, struct term *term)
{
    code_u32(codec, &term->modes, UINT16_MAX);
    code_cursor(codec, &term->cursor, term->cols, term->rows);
    code_int(codec, &term->cursor_shape, 6);
    code_int(codec, &term->bottom, term->rows - 1);
    code_int(codec, &term->top, term->bottom);
    code_u32(codec, &term->last_char, 0x10ffff);
    code_int(codec, &term->other_keys, 2);
    code_int(codec, &term->reported, TERM_DONE);

    size_t tabs_len = sizeof term->tabs, title_len = strlen(term->title);
    const char *tabs = code_bytes(codec, term->tabs, &tabs_len, sizeof term->tabs);
    const char *title = code_bytes(codec, term->title, &title_len, TERM_TITLE_BYTES);
    if (!codec->out) {
        memcpy(term->tabs, tabs, tabs_len);
        term_set_title(term, title, title_len);
    }
    code_parser(codec, &term->parser);
    code_screen(codec, term, false);
    code_screen(codec, term, true);
    buf_clear(&codec->scratch);
}

static void save(const struct term *term, struct codec *codec)
{
    struct term shallow = *term;
    varint_add(codec->out, (uint64_t)term->cols);
    varint_add(codec->out, (uint64_t)term->rows);
    code_term(codec, &shallow);
}

void term_save(const struct term *term, struct buf *out)
{
    save(term, &(struct codec){ .out = out });
}

static bool load(struct term *term, struct codec *codec)
{
    int cols = (int)varint_read(&codec->in, TERM_MAX_COLS);
    int rows = (int)varint_read(&codec->in, TERM_MAX_ROWS);
    if (cols != term->cols)
        history_restart(&term->history, term->history.end);
    if (cols != term->cols || rows != term->rows)
        term_reshape(term, cols, rows);
    code_term(codec, term);
    if (codec->in.failed)
        term_reset_screens(term);
    return !codec->in.failed;
}

bool term_load(struct term *term, const char *bytes, size_t len)
{
    struct codec codec = { .in = { bytes, bytes + len } };
    return load(term, &codec);
}

void term_save_update(struct term *term, struct term_mirror *mirror, struct buf *out)
{
    const struct history *history = &term->history;
    bool continues = mirror->numbering == term->numbering && mirror->end > history->first;
    int64_t from = continues ? mirror->end : history->first;

    if (mirror->numbering != term->numbering) /* as after a resize */
        memset(mirror->stamps, 0, sizeof mirror->stamps);
    save(term, &(struct codec){
                   .update = true, .mirror = mirror, .last_stamp = &term->last_stamp, .out = out });
    varint_add(out, term->numbering);
    varint_add(out, continues);
    varint_add(out, (uint64_t)from);
    for (int64_t number = from; number < history->end; number++) {
        size_t len = 0;
        const char *bytes = history_packed(history, number, &len);
        varint_add_bytes(out, bytes, len);
    }
    mirror->numbering = term->numbering;
    mirror->end = history->end;
}

bool term_load_update(struct term *term, const char *bytes, size_t len)
{
    struct codec codec = { .update = true, .in = { bytes, bytes + len } };
    struct varint_reader *in = &codec.in;
    if (!load(term, &codec))
        return false;
    term->numbering = varint_read(in, UINT64_MAX);
    bool continues = varint_read(in, 1);
    int64_t from = (int64_t)varint_read(in, MAX_ROW_NUMBER);
    if (!continues || from != term->history.end)
        history_restart(&term->history, from);
    while (in->at < in->end && !in->failed) {
        size_t row_len = 0;
        const char *row = varint_read_bytes(in, PACKED_ROW_MAX_BYTES, &row_len);
        history_push_packed(&term->history, row, row_len);
    }
    return !in->failed;
}

uint32_t term_row_digest(const struct term *term, int y)
{
    return term_shown(term)->rows[y].digest;
}
