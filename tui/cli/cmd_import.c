#include <fcntl.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "sessions/api/bundle.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    const char *path = args->words[0];
    AUTO_FD int fd =
        str_eq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    AUTO_SESSION struct session *session = NULL;
    struct error cause;
    int result = bundle_import(fd, args_value(args, "name"), &session, &cause);
    if (result < 0)
        return error_say(err, -result, "cannot import '%.200s': %s", path, cause.message);
    puts(session->id);
    return 0;
}

const struct command cmd_import = {
    .name = "import",
    .group = GROUP_HISTORY,
    .usage = "FILE",
    .summary = "Take in an exported session, and print its id",
    .details =
        "It can be replayed and reviewed, but not run or applied. Nothing is written outside the "
        "state directory, whoever made the file.",
    .flags = (const struct flag[]){ { "name", "NAME", "Give it this name", 0 }, { 0 } },
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
