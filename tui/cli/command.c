/* What every command uses to read its arguments and to speak. */
#include "tui/cli/command.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/policy/policy.h"
#include "sessions/review/review.h"

static const struct given_flag *last_given(const struct args *args, const char *flag)
{
    for (size_t i = args->flag_count; i-- > 0;)
        if (str_eq(args->flags[i].name, flag))
            return &args->flags[i];
    return NULL;
}

bool args_has(const struct args *args, const char *flag)
{
    return last_given(args, flag) != NULL;
}

const char *args_value(const struct args *args, const char *flag)
{
    const struct given_flag *given = last_given(args, flag);
    return given ? given->value : NULL;
}

__attribute__((format(printf, 1, 0))) static void say(const char *fmt, va_list list)
{
    AUTO_FREE char *text = NULL;
    AUTO_BUF struct buf line = { 0 };
    if (vasprintf(&text, fmt, list) < 0)
        abort();
    text_add_visible(&line, text, strlen(text), "\n");
    fflush(stdout);
    fprintf(stderr, "holdfast: %s\n", buf_str(&line));
}

void cli_say(const char *fmt, ...)
{
    va_list list;
    va_start(list, fmt);
    say(fmt, list);
    va_end(list);
}

int args_usage(const struct args *args, const char *fmt, ...)
{
    const struct command *command = args->command;
    va_list list;
    va_start(list, fmt);
    say(fmt, list);
    va_end(list);
    fprintf(stderr, "  usage: holdfast %s %s   (more: holdfast %s --help)\n", command->name,
            command->usage ? command->usage : "", command->name);
    return EXIT_USAGE;
}

int args_number(const struct args *args, const char *flag, int fallback)
{
    const char *text = args_value(args, flag);
    if (!text)
        return fallback;
    if (*text && strlen(text) <= 9 && !text[strspn(text, "0123456789")])
        return (int)strtol(text, NULL, 10);
    args_usage(args, "--%s takes a number, not '%s'", flag, text);
    return -1;
}

void cli_print_json(const cJSON *json)
{
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, json);
    puts(buf_str(&text));
}

bool cli_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && !str_eq(getenv("TERM"), "dumb");
}

int args_session(const struct args *args, struct session **out, struct error *err)
{
    int result = session_open(out, args->word_count ? args->words[0] : "last", err);
    if (result == 0)
        cli_recover(&(*out)->store);
    return result;
}

int args_each_session(const struct args *args,
                      int (*act)(const struct args *, struct session *, struct error *),
                      struct error *err)
{
    size_t failed = 0;
    for (size_t i = 0; i < args->word_count; i++) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open(&session, args->words[i], err) < 0 || act(args, session, err) < 0) {
            cli_say("%s", err->message);
            failed++;
        }
    }
    return !failed ? 0 : failed < args->word_count ? EXIT_PARTIAL : EXIT_FAILURE;
}

static bool is_own_flag(const struct command *command, const char *name)
{
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        if (str_eq(flag->name, name))
            return true;
    return false;
}

int args_policy(const struct args *args, char *const *command, struct policy *policy,
                struct error *err)
{
    AUTO_FREE struct policy_flag *flags = NULL;
    size_t count = 0;
    for (size_t i = 0; i < args->flag_count; i++)
        if (!is_own_flag(args->command, args->flags[i].name))
            *ARRAY_PUSH(flags, count) =
                (struct policy_flag){ args->flags[i].name, args->flags[i].value };
    return policy_resolve(policy, flags, count, command, NULL, err);
}

void cli_recover(const struct store *store)
{
    struct error err;
    if (review_recover(store, &err) < 0)
        cli_say("%s", err.message);
}
