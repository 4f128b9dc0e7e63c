/* How a cell looks. Colours are kept as asked for; only the display reduces them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A colour is one of these kinds in the top byte, and its value below. */
#define INK_UNSET 0U            /* keeps the colour underneath */
#define INK_DEFAULT 0x01000000U /* the terminal's own */
#define INK_KIND_INDEX 0x02000000U
#define INK_KIND_RGB 0x03000000U
#define INK_INDEX(n) (INK_KIND_INDEX | (uint32_t)(n))
#define INK_RGB(rrggbb) (INK_KIND_RGB | (uint32_t)(rrggbb))
#define INK_KIND(ink) ((ink)&0xff000000U)
#define INK_VALUE(ink) ((ink)&0x00ffffffU)

enum style_attr {
    STYLE_BOLD = 1 << 0,
    STYLE_FAINT = 1 << 1,
    STYLE_ITALIC = 1 << 2,
    STYLE_UNDERLINE = 1 << 3,
    STYLE_BLINK = 1 << 4,
    STYLE_REVERSE = 1 << 5,
    STYLE_INVISIBLE = 1 << 6,
    STYLE_STRIKE = 1 << 7,
};

struct style {
    uint32_t fg, bg;
    uint32_t attrs;
};

enum color_depth {
    DEPTH_NONE, /* attributes only: NO_COLOR, or a terminal without colours */
    DEPTH_16,
    DEPTH_256,
    DEPTH_RGB,
};

/* `top`'s colours where it has them, else `base`'s; the attributes of both. */
static inline struct style style_over(struct style base, struct style top)
{
    return (struct style){ top.fg ? top.fg : base.fg, top.bg ? top.bg : base.bg,
                           base.attrs | top.attrs };
}

static inline bool style_equal(struct style a, struct style b)
{
    return a.fg == b.fg && a.bg == b.bg && a.attrs == b.attrs;
}

/* The nearest colour that a terminal of this depth can show. */
uint32_t ink_reduce(uint32_t ink, enum color_depth depth);
