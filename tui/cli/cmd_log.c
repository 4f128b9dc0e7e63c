/* holdfast log: a session's events, filtered and followed. */
#include <poll.h>
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "sessions/store/events.h"
#include "sessions/term/find.h"
#include "tui/cli/command.h"

#define TAIL_FIRST_BYTES (64U << 10)

struct listing {
    struct strv types;
    const char *text;
    bool json, colour;
    size_t shown;
    struct buf line;
};

static void listing_clear(struct listing *listing)
{
    strv_clear(&listing->types);
    buf_clear(&listing->line);
}

static bool is_wanted(struct listing *listing, const cJSON *event)
{
    if (listing->types.count && !strv_has(&listing->types, json_str(event, "type", "")) &&
        !strv_has(&listing->types, event_group_name(event_group(event))))
        return false;
    if (!listing->text)
        return true;
    buf_truncate(&listing->line, 0);
    json_print(&listing->line, event);
    event_describe(&listing->line, event);
    return term_find_text(listing->line.data, listing->text);
}

static void add_text(struct listing *listing, const cJSON *event)
{
    int64_t time_ms = json_int(event, "time", 0);
    time_t seconds = time_ms / 1000;
    struct tm local = { 0 };
    char stamp[32];
    localtime_r(&seconds, &local);
    strftime(stamp, sizeof stamp, "%F %T", &local);

    const char *colour = event_is_trouble(event) ? "\033[31m" : "\033[36m";
    AUTO_FREE char *type = text_visible(json_str(event, "type", ""));
    if (listing->colour)
        buf_printf(&listing->line, "\033[2m%s\033[m  %s%-10s\033[m  ", stamp, colour, type);
    else
        buf_printf(&listing->line, "%s  %-10s  ", stamp, type);
    event_describe(&listing->line, event);
}

static void add_json(struct listing *listing, const cJSON *event)
{
    AUTO_JSON cJSON *shown = cJSON_CreateObject();
    for (const cJSON *field = event->child; field; field = field->next) {
        if (cJSON_IsString(field))
            json_add_name(shown, field->string, field->valuestring);
        else
            cJSON_AddItemReferenceToObject(shown, field->string, (cJSON *)field);
    }
    json_print(&listing->line, shown);
}

/* Prints the wanted events up to the log's end, but for the first `skipped`. */
static void print_rest(struct listing *listing, struct event_reader *reader, size_t skipped)
{
    for (cJSON *next = NULL; !ferror(stdout) && (next = events_next(reader));) {
        AUTO_JSON cJSON *event = next;
        if (!is_wanted(listing, event))
            continue;
        if (skipped) {
            skipped--;
            continue;
        }
        buf_truncate(&listing->line, 0);
        (listing->json ? add_json : add_text)(listing, event);
        puts(buf_str(&listing->line));
        listing->shown++;
    }
    fflush(stdout);
}

/* Goes back far enough for `wanted` events, but not before `start`. Returns how many too many. */
static size_t seek_tail(struct listing *listing, struct event_reader *reader, uint64_t start,
                        size_t wanted)
{
    uint64_t end = MAX(events_size(reader), start);
    size_t count = 0;
    for (uint64_t span = TAIL_FIRST_BYTES; count < wanted && end > start; span *= 2) {
        uint64_t from = end - MIN(span, end - start);
        events_seek(reader, from);
        for (cJSON *next = NULL; (next = events_next(reader));) {
            AUTO_JSON cJSON *event = next;
            if (events_tell(reader) >= end)
                break;
            count += is_wanted(listing, event);
        }
        end = from;
    }
    events_seek(reader, end);
    return count > wanted ? count - wanted : 0;
}

static int follow(struct listing *listing, struct event_reader *reader,
                  const struct session *session, struct error *err)
{
    /* The supervisor hangs up after its last event. */
    AUTO_FD int connection = session_connect(session, NULL);
    struct pollfd fds[] = { { .fd = connection, .events = POLLRDHUP },
                            { .fd = events_watch(reader), .events = POLLIN } };
    if (fds[1].fd < 0)
        return error_set(err, -fds[1].fd, "cannot watch the log");
    for (;;) {
        print_rest(listing, reader, 0);
        if (connection < 0 || fds[0].revents || ferror(stdout))
            return 0;
        if (poll(fds, ARRAY_LEN(fds), -1) < 0 && errno != EINTR)
            return error_set(err, errno, "cannot watch the log");
    }
}

static void read_types(const struct args *args, struct strv *types)
{
    for (size_t i = 0; i < args->flag_count; i++) {
        if (!str_eq(args->flags[i].name, "type"))
            continue;
        AUTO_FREE char *list = xstrdup(args->flags[i].value);
        for (char *rest = list, *name = NULL; (name = strtok_r(rest, ", ", &rest));)
            strv_add(types, name);
    }
}

static int report(const struct args *args, const struct listing *listing,
                  const struct event_reader *reader, bool live)
{
    for (size_t i = 0; !listing->shown && i < listing->types.count; i++)
        if (!event_name_is_known(listing->types.items[i]))
            return args_usage(args, "no event has the type '%s'; 'holdfast log --help' lists them",
                              listing->types.items[i]);
    size_t damaged = events_damaged(reader) + (!live && events_cut(reader));
    if (damaged)
        cli_say("the log is damaged: %zu line%s could not be read", damaged,
                damaged > 1 ? "s" : "");
    return damaged ? EXIT_PARTIAL : 0;
}

static int run(const struct args *args, struct error *err)
{
    __attribute__((cleanup(listing_clear))) struct listing listing = {
        .text = args_value(args, "grep"),
        .json = args_has(args, "json"),
        .colour = cli_colour(),
    };
    read_types(args, &listing.types);
    const char *since = args_value(args, "since");
    int last = args_number(args, "last", 0);
    uint64_t age_ms = 0;
    if (since && units_parse_duration(since, &age_ms, err) < 0)
        return args_usage(args, "--since: %s", err->message);
    if (last < 0)
        return EXIT_USAGE;

    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result < 0)
        return result;
    AUTO_EVENTS struct event_reader *reader = events_open(session->dir_fd);
    uint64_t start = since ? events_seek_time(reader, clock_wall_ms() - (int64_t)age_ms) : 0;
    print_rest(&listing, reader,
               args_has(args, "last") ? seek_tail(&listing, reader, start, (size_t)last) : 0);
    if (args_has(args, "follow") && (result = follow(&listing, reader, session, err)) < 0)
        return result;
    if (ferror(stdout))
        return error_set(err, errno, "cannot write the log");
    return report(args, &listing, reader, session_is_live(session));
}

static const struct flag flags[] = {
    { "type", "NAME", "Only this type or group of events; repeatable", 't' },
    { "grep", "TEXT", "Only events that hold this text", 0 },
    { "since", "T", "Only events of the last T, such as 10m", 0 },
    { "last", "N", "Only the last N events", 'n' },
    { "follow", NULL, "Keep printing until the session ends", 'f' },
    { "json", NULL, "Print JSON Lines", 0 },
    { 0 },
};

const struct command cmd_log = {
    .name = "log",
    .group = GROUP_HISTORY,
    .usage = "[SESSION]",
    .summary = "Show what happened in a session",
    .details = "A type is the word after the time. The groups are session, commands, changes,\n"
               "network, approvals, limits and decisions.",
    .flags = flags,
    .max_words = 1,
    .run = run,
};
