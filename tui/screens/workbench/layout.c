#include "tui/screens/workbench/layout.h"

#include "engine/base/mem.h"

#define SIDEBAR_WIDTH 30
#define WIDE_SIDEBAR_WIDTH 36
/* The sidebar gives way rather than leave the agent less than this. */
#define AGENT_COLUMNS 80

struct layout layout_of(int width, int height, struct layout_wishes wishes)
{
    int side = width >= 150 ? WIDE_SIDEBAR_WIDTH : MIN(SIDEBAR_WIDTH, width / 2);
    bool fits = width - side - 2 >= AGENT_COLUMNS;
    if (!wishes.on_sessions && (!wishes.on_agent || wishes.zoomed || !fits))
        side = 0;
    return (struct layout){ { 0, 1, side, height - 1 },
                            { side, 1, width - side, height - 1 },
                            side > 0 };
}

struct winsize layout_terminal_size(int width, int height, bool zoomed)
{
    struct layout layout =
        layout_of(width, height - 1, (struct layout_wishes){ .on_agent = true, .zoomed = zoomed });
    return (struct winsize){
        .ws_col = (unsigned short)MAX(layout.main.width - (layout.boxed ? 2 : 0), 1),
        .ws_row = (unsigned short)MAX(layout.main.height - (layout.boxed ? 2 : 1), 1),
    };
}
