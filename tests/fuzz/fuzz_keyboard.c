/* What a terminal sends, decoded, typed into a line, and drawn. */
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tui/screens/workbench/words.h"
#include "tui/widgets/decoder.h"
#include "tui/widgets/line_edit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct decoder decoder = { 0 };
    struct line_edit edit = { 0 };
    char name[KEY_NAME_MAX];
    size_t step = size ? data[0] % 16U + 1 : 1;
    for (size_t at = 0; at < size; at += step) {
        decoder_feed(&decoder, (const char *)data + at, MIN(step, size - at));
        for (struct input input; decoder_next(&decoder, at + step >= size, &input);) {
            key_name(input.key, name);
            line_edit_input(&edit, &input);
        }
    }
    if (decoder_patience_ms(&decoder) >= 0)
        abort();
    key_parse((const char *)data, size);
    AUTO_STRV struct strv words = { 0 };
    words_split(buf_str(&edit.text), &words);

    struct theme theme = { 0 };
    struct surface surface = { 0 };
    surface_resize(&surface, 20, 4);
    struct canvas canvas = canvas_begin(&surface, &theme);
    line_edit_draw(&edit, &canvas, true);
    canvas_wrap(&canvas, 1, ROLE_TEXT, buf_str(&edit.text));
    canvas_write(&canvas, -3, 3, (struct style){ 0 }, (const char *)data, size);
    for (int i = 0; i < surface.width * surface.height; i++)
        if (surface.cells[i].width && text_is_control(surface.cells[i].chars[0]))
            abort();
    surface_clear(&surface);
    line_edit_clear(&edit);
    decoder_clear(&decoder);
    return 0;
}
