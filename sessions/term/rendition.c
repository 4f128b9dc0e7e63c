/* Colours and attributes (SGR). Every kind of underline is the plain one. */
#include "engine/base/mem.h"
#include "sessions/term/state.h"

static const struct {
    uint16_t set, clear;
} attributes[30] = {
    [1] = { .set = TERM_BOLD },
    [2] = { .set = TERM_FAINT },
    [3] = { .set = TERM_ITALIC },
    [4] = { .set = TERM_UNDERLINE },
    [5] = { .set = TERM_BLINK },
    [6] = { .set = TERM_BLINK },
    [7] = { .set = TERM_REVERSE },
    [8] = { .set = TERM_INVISIBLE },
    [9] = { .set = TERM_STRIKE },
    [21] = { .set = TERM_UNDERLINE },
    [22] = { .clear = TERM_BOLD | TERM_FAINT },
    [23] = { .clear = TERM_ITALIC },
    [24] = { .clear = TERM_UNDERLINE },
    [25] = { .clear = TERM_BLINK },
    [27] = { .clear = TERM_REVERSE },
    [28] = { .clear = TERM_INVISIBLE },
    [29] = { .clear = TERM_STRIKE },
};

/* Reads "5;N" or "2;R;G;B" from `count` parameters, and returns how many that took. */
static int read_colour(const int *params, int count, bool joined, uint32_t *colour)
{
    if (count >= 2 && params[0] == 5) {
        if (params[1] <= 255)
            *colour = TERM_KIND_INDEX | (uint32_t)params[1];
        return 2;
    }
    if (count >= 4 && params[0] == 2) {
        const int *rgb = params + (joined && count > 4 ? 2 : 1); /* after a colour space */
        if ((rgb[0] | rgb[1] | rgb[2]) <= 255)
            *colour = TERM_KIND_RGB | (uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
        return 4;
    }
    return count;
}

static void select_simple(struct term_cell *pen, int code)
{
    int tens = code / 10, digit = code % 10;
    if (code == 0) {
        *pen = (struct term_cell){ .width = 1 };
    } else if (code < (int)ARRAY_LEN(attributes)) {
        pen->attrs = (uint16_t)((pen->attrs & ~attributes[code].clear) | attributes[code].set);
    } else if (tens == 3 || tens == 4) {
        uint32_t colour = digit == 9 ? TERM_DEFAULT : TERM_KIND_INDEX | (uint32_t)digit;
        *(tens == 3 ? &pen->fg : &pen->bg) = colour;
    } else if ((tens == 9 || tens == 10) && digit < 8) {
        *(tens == 9 ? &pen->fg : &pen->bg) = TERM_KIND_INDEX | (uint32_t)(digit + 8);
    }
}

void rendition_select(struct term *term)
{
    const struct parser *parser = &term->parser;
    struct term_cell *pen = &term->cursor.pen;
    for (int i = 0; i <= parser->last_param; i++) {
        int code = parser->params[i], joined = 0;
        while (i + joined < parser->last_param && parser->joined >> (i + joined + 1) & 1)
            joined++;

        const int *rest = parser->params + i + 1;
        if (code == 38 || code == 48 || code == 58) {
            uint32_t underline = 0;
            uint32_t *colour = code == 38 ? &pen->fg : code == 48 ? &pen->bg : &underline;
            int used = read_colour(rest, joined ? joined : parser->last_param - i, joined, colour);
            i += joined ? joined : used;
        } else {
            select_simple(pen, code == 4 && joined && rest[0] == 0 ? 24 : code);
            i += joined;
        }
    }
}
