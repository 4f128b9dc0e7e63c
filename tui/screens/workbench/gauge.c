#include "tui/screens/workbench/gauge.h"

#include "engine/base/mem.h"

static double rate(uint64_t now, uint64_t before, int64_t elapsed_ms)
{
    return now > before && elapsed_ms > 0 ? (double)(now - before) * 1000 / (double)elapsed_ms : 0;
}

void gauge_add(struct gauge *gauge, struct metrics *reading)
{
    const struct metrics *last = &gauge->latest;
    int64_t elapsed_ms = gauge->count ? reading->sampled_ms - last->sampled_ms : 0;
    const double values[GAUGE_SERIES] = {
        [GAUGE_CPU] = reading->live ? reading->cpu_percent : 0,
        [GAUGE_MEMORY] = (double)reading->memory_bytes,
        [GAUGE_DISK] = rate(reading->read_bytes + reading->written_bytes,
                            last->read_bytes + last->written_bytes, elapsed_ms),
        [GAUGE_NETWORK] = rate(reading->sent_bytes + reading->received_bytes,
                               last->sent_bytes + last->received_bytes, elapsed_ms),
    };
    size_t dropped = gauge->count == GAUGE_HISTORY;
    gauge->count -= dropped;
    for (int series = 0; series < GAUGE_SERIES; series++) {
        double *history = gauge->history[series];
        memmove(history, history + dropped, gauge->count * sizeof *history);
        history[gauge->count] = values[series];
    }
    gauge->count++;
    metrics_clear(&gauge->latest);
    gauge->latest = *reading;
    *reading = (struct metrics){ 0 };
}

double gauge_peak(const struct gauge *gauge, enum gauge_series series)
{
    double peak = 0;
    for (size_t i = 0; i < gauge->count; i++)
        peak = MAX(peak, gauge->history[series][i]);
    return peak;
}

void gauge_clear(struct gauge *gauge)
{
    metrics_clear(&gauge->latest);
    *gauge = (struct gauge){ 0 };
}
