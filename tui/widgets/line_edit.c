#include "tui/widgets/line_edit.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"

/* Replaces the bytes from `start` to `end`, and leaves the cursor after the new ones. */
static void replace(struct line_edit *edit, size_t start, size_t end, const char *text,
                    size_t length)
{
    if (edit->text.len - (end - start) + length > LINE_EDIT_MAX_BYTES)
        return;
    struct buf joined = { 0 };
    buf_add(&joined, buf_str(&edit->text), start);
    buf_add(&joined, text, length);
    buf_add_str(&joined, buf_str(&edit->text) + end);
    buf_clear(&edit->text);
    edit->text = joined;
    edit->cursor = start + length;
}

void line_edit_set(struct line_edit *edit, const char *text)
{
    replace(edit, 0, edit->text.len, text ? text : "", text ? strlen(text) : 0);
}

void line_edit_clear(struct line_edit *edit)
{
    buf_clear(&edit->text);
    edit->cursor = 0;
}

static size_t after(const struct line_edit *edit, size_t at)
{
    int width;
    return at < edit->text.len ? at + canvas_step(edit->text.data + at, edit->text.len - at, &width)
                               : at;
}

static size_t before(const struct line_edit *edit, size_t at)
{
    size_t start = 0;
    for (size_t next = 0; next < at; next = after(edit, next))
        start = next;
    return start;
}

static bool separates(char byte)
{
    return byte == ' ' || byte == '/';
}

static size_t word_start(const struct line_edit *edit)
{
    size_t at = edit->cursor;
    while (at && separates(edit->text.data[at - 1]))
        at--;
    while (at && !separates(edit->text.data[at - 1]))
        at--;
    return at;
}

static size_t word_end(const struct line_edit *edit)
{
    size_t at = edit->cursor;
    while (at < edit->text.len && separates(edit->text.data[at]))
        at++;
    while (at < edit->text.len && !separates(edit->text.data[at]))
        at++;
    return at;
}

static void paste(struct line_edit *edit, const char *text, size_t length)
{
    while (length && (text[length - 1] == '\n' || text[length - 1] == '\r'))
        length--;
    AUTO_BUF struct buf line = { 0 };
    for (size_t i = 0; i < length; i++)
        buf_add_char(&line, (unsigned char)text[i] < ' ' ? ' ' : text[i]);
    replace(edit, edit->cursor, edit->cursor, buf_str(&line), line.len);
}

static bool move(struct line_edit *edit, uint32_t key)
{
    if (key == K_LEFT || key == (K_CTRL | 'b'))
        edit->cursor = before(edit, edit->cursor);
    else if (key == K_RIGHT || key == (K_CTRL | 'f'))
        edit->cursor = after(edit, edit->cursor);
    else if (key == K_HOME || key == (K_CTRL | 'a'))
        edit->cursor = 0;
    else if (key == K_END || key == (K_CTRL | 'e'))
        edit->cursor = edit->text.len;
    else if (key == (K_CTRL | K_LEFT) || key == (K_ALT | 'b'))
        edit->cursor = word_start(edit);
    else if (key == (K_CTRL | K_RIGHT) || key == (K_ALT | 'f'))
        edit->cursor = word_end(edit);
    else
        return false;
    return true;
}

bool line_edit_input(struct line_edit *edit, const struct input *input)
{
    uint32_t key = input->key;
    size_t at = edit->cursor;
    char bytes[4];
    if (input->kind == INPUT_PASTE)
        paste(edit, input->bytes, input->length);
    else if (input->kind != INPUT_KEY)
        return false;
    else if (key == K_BACKSPACE || key == (K_CTRL | 'h') || key == (K_SHIFT | K_BACKSPACE))
        replace(edit, before(edit, at), at, "", 0);
    else if (key == K_DELETE || key == (K_CTRL | 'd'))
        replace(edit, at, after(edit, at), "", 0);
    else if (key == (K_CTRL | 'w') || key == (K_ALT | K_BACKSPACE))
        replace(edit, word_start(edit), at, "", 0);
    else if (key == (K_CTRL | 'u'))
        replace(edit, 0, at, "", 0);
    else if (key == (K_CTRL | 'k'))
        replace(edit, at, edit->text.len, "", 0);
    else if (key == (K_SHIFT | ' '))
        replace(edit, at, at, " ", 1);
    else if (key < K_UP && !text_is_control(key))
        replace(edit, at, at, bytes, utf8_encode(key, bytes));
    else
        return move(edit, key);
    return true;
}

void line_edit_draw(const struct line_edit *edit, struct canvas *canvas, bool focused)
{
    const char *text = buf_str(&edit->text);
    if (!focused) {
        canvas_fit(canvas, 0, 0, canvas->width, ROLE_TEXT, text);
        return;
    }
    int column = canvas_measure(text, edit->cursor);
    int shift = MAX(0, column - canvas->width + 1);
    canvas_text(canvas, -shift, 0, ROLE_TEXT, text);
    canvas_cursor(canvas, column - shift, 0);
}
