/* holdfast replay: the player, on a session or an asciicast. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/replay/cast.h"
#include "sessions/replay/transport.h"
#include "sessions/term/find.h"
#include "tui/cli/recorded.h"
#include "tui/screens/screen.h"
#include "tui/screens/timeline.h"

static int print_screen(const struct timeline_source *source, bool live, struct error *err)
{
    __attribute__((cleanup(transport_clear))) struct transport transport = { 0 };
    int result = transport_init(&transport, source->dir_fd, source->job, err);
    if (result < 0)
        return result;
    transport_seek(&transport,
                   source->at_ms < 0 ? transport.end_ms : transport.start_ms + source->at_ms);
    AUTO_BUF struct buf text = { 0 };
    term_screen_text(player_term(transport.player), &text);
    while (text.len && text.data[text.len - 1] == '\n')
        buf_truncate(&text, text.len - 1);
    if (text.len)
        puts(text.data);
    if (!source->warning)
        return recorded_report(player_info(transport.player), live);
    cli_say("%s: %s", source->title, source->warning);
    return EXIT_PARTIAL;
}

static int show(const struct args *args, const struct timeline_source *source, bool live,
                struct error *err)
{
    if (args_has(args, "text") || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return print_screen(source, live, err);
    struct host *host = NULL;
    int result = screen_open(&host, err);
    if (result < 0)
        return result;
    return screen_show(host, timeline_view_of(host, source, err), err);
}

static int show_cast(const struct args *args, struct timeline_source source, struct error *err)
{
    const char *path = args->words[0], *temporary = getenv("TMPDIR");
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    temporary = temporary && *temporary ? temporary : P_tmpdir;
    AUTO_FD int parent_fd = open(temporary, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *scratch = xasprintf("%s/holdfast-cast-XXXXXX", temporary);
    if (parent_fd < 0 || !mkdtemp(scratch))
        return error_set(err, errno, "cannot make a directory in '%s'", temporary);
    const char *name = strrchr(scratch, '/') + 1;

    AUTO_FD int dir_fd = tree_open(parent_fd, name, O_RDONLY | O_DIRECTORY, 0);
    int result = dir_fd < 0 ? error_set(err, -dir_fd, "cannot open '%s'", scratch)
                            : cast_import(fd, path, dir_fd, err);
    if (result == -EINVAL)
        error_hint(err, "for an exported session, run 'holdfast import' on it first");
    AUTO_FREE char *warning = result > 0 ? xasprintf("damaged from line %d on", result) : NULL;
    source.dir_fd = dir_fd;
    source.title = path;
    source.warning = warning;
    if (result >= 0)
        result = show(args, &source, false, err);
    tree_remove(parent_fd, name);
    return result;
}

static int run(const struct args *args, struct error *err)
{
    const char *at = args_value(args, "at"), *speed = args_value(args, "speed");
    char *rest = "";
    struct timeline_source source = { .job = args_number(args, "job", 0),
                                      .at_ms = -1,
                                      .speed = speed ? strtod(speed, &rest) : 1 };
    if (source.job < 0)
        return EXIT_USAGE;
    if (at && transport_parse_position(at, &source.at_ms, err) < 0)
        return args_usage(args, "--at: %s", err->message);
    if ((*rest && !str_eq(rest, "x")) ||
        !(source.speed >= TRANSPORT_MIN_SPEED && source.speed <= TRANSPORT_MAX_SPEED))
        return args_usage(args, "--speed takes a number from %g to %g, not '%s'",
                          TRANSPORT_MIN_SPEED, TRANSPORT_MAX_SPEED, speed);

    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    const char *word = args->word_count ? args->words[0] : "";
    struct stat st;
    if (result < 0 && (strchr(word, '/') || str_ends(word, ".cast") ||
                       (stat(word, &st) == 0 && !S_ISDIR(st.st_mode))))
        return source.job ? args_usage(args, "a cast has no jobs") : show_cast(args, source, err);
    if (result < 0 || (result = recorded_check_job(session, source.job, err)) < 0)
        return result;
    source.session_id = session->id;
    source.dir_fd = session->dir_fd;
    return show(args, &source, session_is_live(session), err);
}

static const struct flag flags[] = {
    { "at", "T", "Open paused at this time from the start: 90s, 12:30", 0 },
    { "speed", "X", "Play this many times as fast", 0 },
    { "text", NULL, "Print the screen of that time, or the last one", 0 },
    FLAG_JOB,
    { 0 },
};

const struct command cmd_replay = {
    .name = "replay",
    .group = GROUP_HISTORY,
    .usage = "[SESSION | FILE]",
    .summary = "Play a session, or an asciicast file",
    .details = "Press ? in the player for its keys. Without a terminal it acts as with --text.",
    .flags = flags,
    .max_words = 1,
    .run = run,
};
