/* Behind the shell completions: prints what may stand for the last of the words. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "sessions/review/checkpoint.h"
#include "sessions/review/review.h"
#include "tui/cli/dispatch.h"

#define USE_FILES 3

/* What a shell would have to quote is left out, so no name of the agent's reaches its command line.
 */
static void offer(const char *prefix, const char *word, const char *typed)
{
    AUTO_FREE char *whole = xasprintf("%s%s", prefix, word), *visible = text_visible(whole);
    if (str_starts(whole, typed) && str_eq(whole, visible) &&
        !strpbrk(whole, " !\"#$&'()*;<>?[\\]^`{|}~"))
        puts(whole);
}

static void offer_sessions(const char *typed)
{
    __attribute__((cleanup(session_list_clear))) struct session_list list = { 0 };
    offer("", "last", typed);
    session_list_load(&list, false, NULL);
    for (size_t i = 0; i < list.count; i++)
        offer("", session_label(list.items[i]), typed);
}

static void offer_parts(const struct command *command, const char *reference, const char *typed)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review *review = NULL;
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    if (session_open(&session, reference, NULL) < 0)
        return;
    if (strstr(command->usage, "PATH") && review_load(&review, session, 0, NULL) == 0) {
        const char *below = cwd ? path_below(session->project, cwd) : NULL;
        for (size_t i = 0; i < review->count; i++)
            if (path_within(below ? below : "", review->changes[i].path))
                offer("", path_below(below ? below : "", review->changes[i].path), typed);
    } else if (str_eq(command->name, "restore") || str_eq(command->name, "compare")) {
        AUTO_JSON cJSON *list = checkpoint_list(session);
        for (const cJSON *row = list->child; row; row = row->next)
            offer("", json_str(row, "label", ""), typed);
    }
}

/* A placeholder such as "agent|host" lists the values. */
static int offer_values(const struct flag *flag, const char *typed)
{
    AUTO_FREE char *choices = xstrdup(flag->value);
    if (!strchr(choices, '|'))
        return USE_FILES;
    for (char *rest = choices, *choice; (choice = strsep(&rest, "|"));)
        offer("", choice, typed);
    return 0;
}

static int complete_arguments(const struct command *command, char **words, const char *typed)
{
    AUTO_FREE struct flag *flags = command_flags(command);
    const char *session = NULL;
    for (; words[1]; words++) {
        const struct flag *flag = flags;
        while (flag->name && !(str_starts(*words, "--") && str_eq(flag->name, *words + 2)))
            flag++;
        if (str_eq(*words, "--") && command->command_at)
            return USE_FILES;
        if (flag->name && flag->value && !words[2])
            return offer_values(flag, typed);
        if (flag->name && flag->value)
            words++;
        else if (**words != '-' && !session)
            session = *words;
    }
    if (*typed != '-' && (!command->usage || !strstr(command->usage, "SESSION")))
        return USE_FILES;
    for (const struct flag *flag = flags; *typed == '-' && flag->name; flag++)
        offer("--", flag->name, typed);
    if (*typed != '-' && (!session || strstr(command->usage, "SESSION...")))
        offer_sessions(typed);
    else if (*typed != '-')
        offer_parts(command, session, typed);
    return 0;
}

static int run(const struct args *args, struct error *err)
{
    (void)err;
    const char *typed = args->words[args->word_count - 1];
    const struct command *command = args->word_count > 1 ? command_find(args->words[0]) : NULL;
    if (command)
        return complete_arguments(command, args->words + 1, typed);
    for (size_t i = 0; commands[i]; i++)
        if (commands[i]->group != GROUP_HIDDEN)
            offer("", commands[i]->name, typed);
    return 0;
}

const struct command cmd_complete = {
    .name = "complete",
    .group = GROUP_HIDDEN,
    .usage = "-- WORD...",
    .summary = "Complete a command line; status 3 asks for file names",
    .min_words = 1,
    .max_words = ANY_WORDS,
    .run = run,
};
