#include "tui/screens/workbench/resources.h"

#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/units.h"

#define LABEL_WIDTH 9
#define FIGURE_WIDTH 17
#define MAX_INDENT 8

static void describe(const struct metrics *now, enum gauge_series series, char *text, size_t size)
{
    if (series == GAUGE_CPU && now->live)
        snprintf(text, size, "%.0f%%  %s used", now->cpu_percent, units_duration(now->cpu_ms).text);
    else if (series == GAUGE_CPU)
        snprintf(text, size, "%s used", units_duration(now->cpu_ms).text);
    else if (series == GAUGE_MEMORY && now->live)
        snprintf(text, size, "%s  peak %s", units_size(now->memory_bytes).text,
                 units_size(now->peak_memory_bytes).text);
    else if (series == GAUGE_MEMORY)
        snprintf(text, size, "peak %s", units_size(now->peak_memory_bytes).text);
    else if (series == GAUGE_DISK)
        snprintf(text, size, "r %s  w %s", units_size(now->read_bytes).text,
                 units_size(now->written_bytes).text);
    else
        snprintf(text, size, "↓ %s  ↑ %s", units_size(now->received_bytes).text,
                 units_size(now->sent_bytes).text);
}

void resources_draw(const struct gauge *gauge, struct canvas *canvas)
{
    static const struct {
        const char *label;
        enum role role;
        double least_top; /* so that noise does not fill the chart */
    } rows[GAUGE_SERIES] = {
        [GAUGE_CPU] = { "CPU", ROLE_ACCENT, 100 },
        [GAUGE_MEMORY] = { "Memory", ROLE_SUCCESS, 64 << 20 },
        [GAUGE_DISK] = { "Disk", ROLE_WARNING, 1 << 20 },
        [GAUGE_NETWORK] = { "Network", ROLE_FILE_RENAMED, 64 << 10 },
    };
    int chart = gauge->latest.live ? MAX(canvas->width - LABEL_WIDTH - FIGURE_WIDTH - 2, 0) : 0;
    int figures = LABEL_WIDTH + chart + (chart > 0);
    if (!gauge->count)
        return;
    for (int series = 0; series < GAUGE_SERIES; series++) {
        char text[96];
        describe(&gauge->latest, (enum gauge_series)series, text, sizeof text);
        canvas_text(canvas, 1, series, ROLE_MUTED, rows[series].label);
        canvas_sparkline(canvas, LABEL_WIDTH, series, chart, rows[series].role,
                         gauge->history[series], gauge->count,
                         MAX(gauge_peak(gauge, (enum gauge_series)series), rows[series].least_top));
        canvas_text(canvas, figures, series, ROLE_TEXT, text);
    }
    canvas_text(canvas, 1, GAUGE_SERIES, ROLE_MUTED, gauge->latest.live ? "Running" : "Ran");
    canvas_text(canvas, LABEL_WIDTH, GAUGE_SERIES, ROLE_TEXT,
                units_duration(gauge->latest.elapsed_ms).text);
}

/* Whether a process at this depth follows the one at `index`, under the same parent. */
static bool branch_goes_on(const struct metrics *metrics, size_t index, int depth)
{
    while (++index < metrics->tree_count && metrics->tree[index].depth >= depth)
        if (metrics->tree[index].depth == depth)
            return true;
    return false;
}

void resources_draw_tree(const struct metrics *metrics, size_t first, struct canvas *canvas)
{
    if (!metrics->tree_count && !metrics->live)
        canvas_text(canvas, 1, 0, ROLE_MUTED, "Nothing is running.");
    for (size_t i = first; i < metrics->tree_count && (int)(i - first) < canvas->height; i++) {
        const struct metrics_process *process = &metrics->tree[i];
        int x = 1, y = (int)(i - first), figures = canvas->width - 13;
        for (int depth = MAX(process->depth - MAX_INDENT, 0) + 1; depth <= process->depth;
             depth++) {
            bool more = branch_goes_on(metrics, i, depth), own = depth == process->depth;
            x = canvas_text(canvas, x, y, ROLE_BORDER,
                            own ? (more ? "├ " : "└ ") : (more ? "│ " : "  "));
        }
        canvas_fit(canvas, x, y, figures - x - 1, process->state == 'R' ? ROLE_ACCENT : ROLE_TEXT,
                   process->command);
        canvas_printf(canvas, figures, y, ROLE_MUTED, "%6s%6s", units_age(process->cpu_ms).text,
                      units_size(process->memory_bytes).text);
    }
}
