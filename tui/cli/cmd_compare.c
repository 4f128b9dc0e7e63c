#include "engine/base/mem.h"
#include "sessions/review/checkpoint.h"
#include "tui/cli/patching.h"
#include "tui/screens/review.h"
#include "tui/screens/screen.h"

/* "LABEL" of the session itself, "OTHER/LABEL", or the name of another session for its present. */
static int resolve(const struct args *args, const char **word, struct session **out,
                   struct error *err)
{
    const char *slash = strchr(*word, '/');
    if (slash) {
        AUTO_FREE char *other = xstrndup(*word, (size_t)(slash - *word));
        *word = slash[1] ? slash + 1 : CHECKPOINT_NOW;
        return session_open(out, other, err);
    }
    struct session *other = NULL;
    int result = args_session(args, out, err);
    if (result == 0 && !str_eq(*word, CHECKPOINT_NOW) && checkpoint_check(*out, *word, NULL) < 0 &&
        session_open(&other, *word, NULL) == 0) {
        session_free(*out);
        *out = other;
        *word = CHECKPOINT_NOW;
    }
    return result;
}

static int browse(const char *title, struct diff_set *set, struct error *err)
{
    struct host *host = NULL;
    int result = screen_open(&host, err);
    if (result < 0) {
        diff_set_free(set);
        return result;
    }
    return screen_show(host, review_view_of_set(host, title, set), err);
}

static int run(const struct args *args, struct error *err)
{
    const char *from = args->words[1], *to = args->word_count > 2 ? args->words[2] : CHECKPOINT_NOW;
    AUTO_FREE char *title = xasprintf("%s → %s", from, to);
    AUTO_SESSION struct session *old_session = NULL, *new_session = NULL;
    AUTO_DIFF_SET struct diff_set *set = NULL;
    struct patching patching;
    int result = patching_start(&patching, args);
    if (result != 0 || (result = resolve(args, &from, &old_session, err)) < 0 ||
        (result = resolve(args, &to, &new_session, err)) < 0 ||
        (result = checkpoint_compare(old_session, from, new_session, to, &set, err)) < 0)
        return result;
    if (args_has(args, "browse"))
        return browse(title, take_ptr(&set), err);
    return patching_finish(&patching, patching_write_set(&patching, set, err));
}

const struct command cmd_compare = {
    .name = "compare",
    .group = GROUP_HISTORY,
    .usage = "SESSION FROM [TO]",
    .summary = "Diff two checkpoints, or two sessions",
    .details = "FROM and TO are each a checkpoint's label, 'start', 'now' (the default for TO), "
               "another session of the project, or OTHER/LABEL for one of its checkpoints.",
    .flags = (const struct flag[]){ { "browse", NULL, "Show it in the review screen", 'b' },
                                    PATCH_FLAGS,
                                    { 0 } },
    .min_words = 2,
    .max_words = 3,
    .run = run,
};
