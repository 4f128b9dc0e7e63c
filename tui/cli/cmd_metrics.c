/* holdfast metrics: what a session uses, once or every second. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "sessions/api/metrics.h"
#include "tui/cli/command.h"

#define WATCH_MS 1000
#define GLANCE_MS 100 /* between the two readings that the present CPU use takes */
#define STAGED_EVERY 5
#define SUMMARY_ROWS 11
#define INDENT_MAX 16

static void print_pair(const char *label, uint64_t first, const char *first_word, uint64_t second,
                       const char *second_word)
{
    printf("%-10s %s %s, %s %s\n", label, units_size(first).text, first_word,
           units_size(second).text, second_word);
}

static void print_text(const struct metrics *metrics, size_t rows)
{
    printf("%-10s %s%s\n", "elapsed", units_duration(metrics->elapsed_ms).text,
           metrics->live ? "" : ", ended");
    printf("%-10s %.0f%% %s, %.2fs in all\n", "cpu", metrics->cpu_percent,
           metrics->live ? "now" : "on average", (double)metrics->cpu_ms / 1000);
    print_pair("memory", metrics->memory_bytes, "now", metrics->peak_memory_bytes, "at peak");
    printf("%-10s %" PRIu64 "\n", "processes", metrics->processes);
    print_pair("disk", metrics->read_bytes, "read", metrics->written_bytes, "written");
    print_pair("network", metrics->sent_bytes, "sent", metrics->received_bytes, "received");
    printf("%-10s %s\n", "staged", units_size(metrics->staged_bytes).text);
    if (metrics->tree_count)
        printf("\n%8s S %8s %7s  COMMAND\n", "PID", "CPU", "MEMORY");
    for (size_t i = 0; i < MIN(metrics->tree_count, rows); i++) {
        const struct metrics_process *process = &metrics->tree[i];
        printf("%8d %c %7.2fs %7s  %*s%s\n", process->pid, process->state,
               (double)process->cpu_ms / 1000, units_size(process->memory_bytes).text,
               2 * MIN(process->depth, INDENT_MAX), "", process->command);
    }
    if (metrics->tree_count > rows)
        printf("and %zu more\n", metrics->tree_count - rows);
}

static void print(const struct args *args, const struct metrics *metrics)
{
    struct winsize size = { 0 };
    if (args_has(args, "json")) {
        AUTO_JSON cJSON *json = metrics_to_json(metrics);
        cli_print_json(json);
    } else if (!args_has(args, "watch")) {
        print_text(metrics, SIZE_MAX);
    } else if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row) {
        fputs("\033[H\033[J\033[?7l", stdout); /* long lines are cut, not wrapped */
        print_text(metrics, (size_t)MAX(size.ws_row - SUMMARY_ROWS, 1));
        fputs("\033[?7h", stdout);
    } else {
        print_text(metrics, SIZE_MAX);
        putchar('\n');
    }
}

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_METRICS struct metrics metrics = { 0 };
    int result = args_session(args, &session, err);
    if (result < 0 || (result = metrics_read(session, 0, &metrics, err)) < 0)
        return result;
    for (unsigned round = 0;; round++) {
        if (metrics.live)
            poll(NULL, 0, round ? WATCH_MS : GLANCE_MS);
        bool staged = round % STAGED_EVERY == 0;
        result = metrics_read(session, METRICS_TREE | (staged ? METRICS_STAGED : 0), &metrics, err);
        if (result == 0 && !metrics.live && !staged)
            result = metrics_read(session, METRICS_STAGED, &metrics, err);
        if (result < 0)
            return result;
        print(args, &metrics);
        if (fflush(stdout) != 0 || !metrics.live || !args_has(args, "watch"))
            return 0;
    }
}

static const struct flag flags[] = {
    { "watch", NULL, "Show it again every second, until the session ends", 'w' },
    FLAG_JSON,
    { 0 },
};

const struct command cmd_metrics = {
    .name = "metrics",
    .group = GROUP_RUN,
    .usage = "[SESSION]",
    .summary = "Show a session's CPU, memory, I/O and processes",
    .flags = flags,
    .max_words = 1,
    .run = run,
};
