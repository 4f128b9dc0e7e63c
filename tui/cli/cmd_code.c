/* holdfast code: runs snippets, one after another, in one sandboxed interpreter. */
#include <fcntl.h>
#include <stdio.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "sessions/api/launch.h"
#include "tui/cli/code_common.h"

enum {
    MAX_SOURCE_BYTES = 32 << 20,
    MAX_FILES_SAID = 20
};

struct step {
    enum {
        STEP_RUN,
        STEP_SNAPSHOT,
        STEP_RESTORE
    } kind;
    struct buf code;
};

struct steps {
    struct step *items;
    size_t count;
};

static void steps_clear(struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++)
        buf_clear(&steps->items[i].code);
    free(steps->items);
}

static int add_file(struct steps *steps, const char *path, struct error *err)
{
    AUTO_FD int fd = str_eq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno, "cannot read '%s' (for a snippet, use -c)", path);
    struct step *step = ARRAY_PUSH(steps->items, steps->count);
    int result = io_read_all(fd, &step->code, MAX_SOURCE_BYTES);
    return result < 0 ? error_set(err, -result, "cannot read '%s'", path) : 0;
}

static int read_steps(struct steps *steps, const struct args *args, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < args->flag_count && result == 0; i++) {
        const struct given_flag *flag = &args->flags[i];
        if (str_eq(flag->name, "code"))
            buf_add_str(&ARRAY_PUSH(steps->items, steps->count)->code, flag->value);
        else if (str_eq(flag->name, "snapshot"))
            ARRAY_PUSH(steps->items, steps->count)->kind = STEP_SNAPSHOT;
        else if (str_eq(flag->name, "restore"))
            ARRAY_PUSH(steps->items, steps->count)->kind = STEP_RESTORE;
    }
    for (size_t i = 0; i < args->word_count && result == 0; i++)
        result = add_file(steps, args->words[i], err);
    return steps->count || result < 0 ? result : add_file(steps, "-", err);
}

static int choose_language(const struct args *args, struct error *err)
{
    if (args_has(args, "language"))
        return guest_language_parse(args_value(args, "language"), err);
    const char *first = args->word_count ? args->words[0] : "";
    return str_ends(first, ".js") || str_ends(first, ".cjs") ? GUEST_JAVASCRIPT : GUEST_PYTHON;
}

/* A terminal gets no control codes from the guest; a pipe gets its exact bytes. */
static void pass_output(void *data, int fd, const char *bytes, size_t len)
{
    struct buf *held = (struct buf *)data + fd - 1;
    if (!isatty(fd)) {
        io_write_all(fd, bytes, len);
        return;
    }
    buf_add(held, bytes, len);
    /* The end of a read may cut a character in two. */
    size_t whole = held->len;
    for (size_t back = 1; len && back <= MIN(held->len, 3); back++) {
        const char *lead = held->data + held->len - back;
        uint32_t codepoint = 0;
        if ((unsigned char)*lead >= 0xc0 && !utf8_decode(lead, back, &codepoint))
            whole = held->len - back;
    }
    AUTO_BUF struct buf shown = { 0 };
    text_add_visible(&shown, buf_str(held), whole, "\n\t");
    io_write_all(fd, buf_str(&shown), shown.len);
    buf_consume(held, whole);
}

static int do_step(struct guest *guest, const struct step *step, int *snapshot,
                   struct guest_result *result, struct error *err)
{
    if (step->kind == STEP_RUN)
        return guest_run(guest, buf_str(&step->code), step->code.len, result, err);
    if (step->kind == STEP_RESTORE)
        return guest_restore(guest, *snapshot, err);
    guest_drop_snapshot(guest, *snapshot);
    *snapshot = guest_snapshot(guest, err);
    return MIN(*snapshot, 0);
}

static void say_files(const struct guest_files *files, bool kept)
{
    for (size_t i = 0; i < MIN(files->count, MAX_FILES_SAID); i++) {
        AUTO_FREE char *path = text_visible(files->items[i].path);
        cli_say("wrote /output/%s (%s)", path, units_size(files->items[i].size).text);
    }
    if (files->count > MAX_FILES_SAID)
        cli_say("and %zu more files", files->count - MAX_FILES_SAID);
    if (files->count && !kept)
        cli_say("/output was temporary; to keep what is written there, add --output DIR");
}

static int run_steps(struct guest *guest, const struct steps *steps, const struct args *args,
                     struct error *err)
{
    bool json = args_has(args, "json");
    AUTO_GUEST_RESULT struct guest_result result = { 0 }; /* gathers the output of every run */
    int snapshot = GUEST_START, outcome = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->items[i];
        outcome = do_step(guest, step, &snapshot, &result, err);
        if (outcome < 0 && !json)
            cli_say("%s", err->message);
        bool failed = outcome < 0 || (step->kind == STEP_RUN && result.exit_code != 0);
        bool undone =
            step->kind == STEP_RUN && i + 1 < steps->count && step[1].kind == STEP_RESTORE;
        if (failed && !undone)
            break;
        result.exit_code = 0;
    }
    AUTO_GUEST_FILES struct guest_files files = { 0 };
    struct error unlisted = { 0 };
    if (guest_list_output(guest, &files, &unlisted) < 0)
        cli_say("%s", unlisted.message);
    if (json) {
        AUTO_JSON cJSON *whole = code_result_json(&result, outcome, err);
        json_set(whole, "files", code_files_json(&files, SIZE_MAX));
        cli_print_json(whole);
    } else {
        say_files(&files, args_has(args, "output"));
    }
    return outcome == -ETIMEDOUT ? STATUS_TIMEOUT : outcome < 0 ? STATUS_FAILED : result.exit_code;
}

static int run(const struct args *args, struct error *err)
{
    static const char *const fixed[] = { "project", "mode", "profile" };
    for (size_t i = 0; i < ARRAY_LEN(fixed); i++)
        if (args_has(args, fixed[i]))
            return args_usage(args, "code has no '--%s'; give it files with --input", fixed[i]);
    if (!args->word_count && !args_has(args, "code") && isatty(STDIN_FILENO))
        return args_usage(args, "code needs -c CODE, a file, or code on its input");
    AUTO_CODE_SETUP struct code_setup setup = { 0 };
    __attribute__((cleanup(steps_clear))) struct steps steps = { 0 };
    int language = choose_language(args, err);
    if (language < 0 || code_setup_read(&setup, args, err) < 0 || read_steps(&steps, args, err) < 0)
        return -EINVAL;

    struct buf held[2] = { 0 };
    setup.options.language = (enum guest_language)language;
    setup.options.foreground = setup.options.fork_allowed = true;
    setup.options.one_shot = !args_has(args, "restore");
    setup.options.output = args_has(args, "json") ? NULL : pass_output;
    setup.options.data = held;
    AUTO_GUEST struct guest *guest = NULL;
    int status = guest_start(&guest, &setup.options, err);
    if (status == 0)
        status = run_steps(guest, &steps, args, err);
    for (int fd = 1; fd <= 2; fd++) {
        pass_output(held, fd, "", 0);
        buf_clear(&held[fd - 1]);
    }
    return status;
}

static const struct flag flags[] = {
    { "language", "python|javascript", "The language (default: by the file's name, else python)",
      'l' },
    { "code", "CODE", "A snippet to run; may be repeated", 'c' },
    { "snapshot", NULL, "Between snippets: keep the variables and files", 0 },
    { "restore", NULL, "Between snippets: go back to the snapshot, or the start", 0 },
    CODE_FLAGS,
    FLAG_JSON,
    { 0 },
};

const struct command cmd_code = {
    .name = "code",
    .group = GROUP_RUN,
    .usage = "[OPTIONS] [-c CODE]... [FILE...]",
    .summary = "Run Python or JavaScript in a sandbox",
    .details = "The snippets, then the files, run in one interpreter; with neither, the code is "
               "read from the input. It sees no project and no network, and has call_tool() and "
               "http_get(). --timeout limits each run (30s) and --memory the interpreter (1G).",
    .flags = flags,
    .takes_policy = true,
    .max_words = ANY_WORDS,
    .passes_status = true,
    .run = run,
};
