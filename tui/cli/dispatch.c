#include "tui/cli/dispatch.h"

#include <stdio.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/policy/policy.h"
#include "sessions/api/launch.h"

static const struct flag help_flag = { "help", NULL, "Show this help", 'h' };

const struct command *command_find(const char *name)
{
    for (size_t i = 0; commands[i]; i++)
        if (str_eq(commands[i]->name, name))
            return commands[i];
    return NULL;
}

struct flag *command_flags(const struct command *command)
{
    struct flag *flags = NULL;
    size_t count = 0;
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        *ARRAY_PUSH(flags, count) = *flag;
    size_t setting_count = 0;
    const struct setting *settings = command->takes_policy ? policy_settings(&setting_count) : NULL;
    for (size_t i = 0; i < setting_count; i++)
        if (settings[i].flag)
            *ARRAY_PUSH(flags, count) =
                (struct flag){ settings[i].flag, settings[i].argument, settings[i].help, 0 };
    *ARRAY_PUSH(flags, count) = help_flag;
    (void)ARRAY_PUSH(flags, count);
    return flags;
}

static int unknown_flag(const struct args *args, const struct flag *flags, const char *word)
{
    const char *name = word + strspn(word, "-");
    const struct flag *nearest = NULL;
    size_t best = 3;
    for (const struct flag *flag = flags; flag->name && strlen(name) > 2; flag++) {
        size_t distance = str_starts(flag->name, name) ? 1 : text_distance(name, flag->name);
        if (distance < best) {
            nearest = flag;
            best = distance;
        }
    }
    if (nearest)
        return args_usage(args, "unknown option '%s'; did you mean '--%s'?", word, nearest->name);
    return args_usage(args, "unknown option '%s'; if it is not an option, put '--' before it",
                      word);
}

/* Reads the flag at **cursor, and moves past its value. */
static int parse_flag(struct args *args, const struct flag *flags, char ***cursor)
{
    const char *word = **cursor;
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    AUTO_FREE char *spelled = xstrndup(word, length);
    const struct flag *flag = flags;
    while (flag->name && !(is_long ? str_eq(flag->name, spelled + 2) : flag->letter == word[1]))
        flag++;
    if (!flag->name)
        return unknown_flag(args, flags, is_long ? spelled : word);
    const char *value = word[length] ? word + length + is_long : NULL;
    if (value && !flag->value)
        return args_usage(args, "'%s' takes no value", spelled);
    if (flag->value && !value) {
        value = *++*cursor;
        if (!value || str_eq(value, "--"))
            return args_usage(args, "'%s' needs a value: %s %s", spelled, spelled, flag->value);
    }
    *ARRAY_PUSH(args->flags, args->flag_count) = (struct given_flag){ flag->name, value };
    return 0;
}

static const char *what_is_missing(const struct args *args)
{
    if (args->word_count + 1 == args->command->command_at)
        return "a command to run";
    return !args->word_count && strstr(args->command->usage, "SESSION")
               ? "a session: its name, its id, or 'last' for this project's newest"
               : "more arguments";
}

static int parse(struct args *args, char **argv)
{
    const struct command *command = args->command;
    AUTO_FREE struct flag *flags = command_flags(command);
    bool flags_over = false;
    for (char **cursor = argv; *cursor; cursor++) {
        char *word = *cursor;
        if (!flags_over && str_eq(word, "--")) {
            flags_over = true;
        } else if (!flags_over && word[0] == '-' && word[1]) {
            if (parse_flag(args, flags, &cursor) != 0)
                return EXIT_USAGE;
        } else {
            *ARRAY_PUSH(args->words, args->word_count) = word;
            flags_over |= args->word_count == command->command_at;
        }
    }
    args->words = array_grow(args->words, args->word_count, sizeof *args->words);
    if (args_has(args, "help"))
        return 0;
    if (args->word_count < command->min_words)
        return args_usage(args, "%s needs %s", command->name, what_is_missing(args));
    if (args->word_count > command->max_words)
        return args_usage(args, "unexpected argument '%s'", args->words[command->max_words]);
    return 0;
}

static int run(const struct args *args)
{
    struct error err = { 0 };
    int status = 0;
    if (args_has(args, "help"))
        help_print_command(args->command);
    else
        status = args->command->run(args, &err);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status = error_set(&err, errno, "cannot write the output");
    if (status >= 0)
        return status;
    cli_say("%s", err.message[0] ? err.message : strerror(-status));
    return args->command->passes_status ? STATUS_FAILED : EXIT_FAILURE;
}

int command_dispatch(const struct command *command, char **argv)
{
    struct args args = { .command = command };
    int status = parse(&args, argv);
    if (status == 0)
        status = run(&args);
    free(args.flags);
    free(args.words);
    return status;
}

int command_exec_full(char **argv, struct error *err)
{
    AUTO_FREE char *program = dirs_program("full");
    execv(program, argv);
    error_set(err, errno, "cannot start '%s'", program);
    return error_hint(err, "Holdfast is not wholly installed; install it again.");
}
