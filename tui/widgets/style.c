#include "tui/widgets/style.h"

#include <stdlib.h>

#include "engine/base/mem.h"

struct rgb {
    int red, green, blue;
};

static const int cube_levels[6] = { 0, 95, 135, 175, 215, 255 };

static struct rgb rgb_of_index(int index)
{
    if (index >= 232) {
        int grey = 8 + (index - 232) * 10;
        return (struct rgb){ grey, grey, grey };
    }
    index -= 16;
    return (struct rgb){ cube_levels[index / 36], cube_levels[index / 6 % 6],
                         cube_levels[index % 6] };
}

static int distance(struct rgb a, struct rgb b)
{
    int red = a.red - b.red, green = a.green - b.green, blue = a.blue - b.blue;
    return red * red + green * green + blue * blue;
}

static int cube_step(int value)
{
    return value < 48 ? 0 : value < 115 ? 1 : (value - 35) / 40;
}

static int nearest_of_256(struct rgb color)
{
    int cube = 16 + 36 * cube_step(color.red) + 6 * cube_step(color.green) + cube_step(color.blue);
    int grey = 232 + MIN(MAX((color.red + color.green + color.blue) / 3 - 3, 0) / 10, 23);
    return distance(color, rgb_of_index(grey)) < distance(color, rgb_of_index(cube)) ? grey : cube;
}

/* By hue rather than by distance, which would turn every soft colour grey. */
static int nearest_of_16(struct rgb color)
{
    int high = MAX(color.red, MAX(color.green, color.blue));
    int low = MIN(color.red, MIN(color.green, color.blue));
    if (high - low < 40)
        return high < 64 ? 0 : high < 160 ? 8 : high < 224 ? 7 : 15;
    int middle = (high + low) / 2;
    int hue = (color.red > middle) | (color.green > middle) << 1 | (color.blue > middle) << 2;
    return high > 224 ? hue + 8 : hue;
}

uint32_t ink_reduce(uint32_t ink, enum color_depth depth)
{
    if (depth == DEPTH_NONE || ink == INK_UNSET || ink == INK_DEFAULT)
        return INK_DEFAULT;
    int value = (int)INK_VALUE(ink);
    if (INK_KIND(ink) == INK_KIND_INDEX)
        return depth == DEPTH_16 && value >= 16 ? INK_INDEX(nearest_of_16(rgb_of_index(value)))
                                                : ink;
    struct rgb color = { value >> 16, value >> 8 & 0xff, value & 0xff };
    if (depth == DEPTH_RGB)
        return ink;
    return INK_INDEX(depth == DEPTH_256 ? nearest_of_256(color) : nearest_of_16(color));
}
