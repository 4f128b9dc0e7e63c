/* A command is one file, cmd_NAME.c, defining `const struct command cmd_NAME`. Parsing and help
 * read the same rows. Those in front/ are part of the small launch program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/base/json.h"
#include "sessions/store/session.h"

enum {
    EXIT_USAGE = 2,
    EXIT_PARTIAL = 3
};

struct flag {
    const char *name;  /* without dashes; NULL ends a table */
    const char *value; /* its placeholder in help, or NULL for a switch */
    const char *help;
    char letter; /* optional short form */
};
#define FLAG_JSON                                                                                  \
    {                                                                                              \
        "json", NULL, "Print JSON", 0                                                              \
    }

struct given_flag {
    const char *name;
    const char *value; /* NULL for a switch */
};

struct args {
    const struct command *command;
    struct given_flag *flags; /* in the order typed */
    size_t flag_count;
    char **words; /* NULL-terminated */
    size_t word_count;
};

enum command_group {
    GROUP_RUN,
    GROUP_REVIEW,
    GROUP_APPROVE,
    GROUP_HISTORY,
    GROUP_OTHER,
    GROUP_HIDDEN
};

#define ANY_WORDS ((size_t)-1)

struct command {
    const char *name;
    enum command_group group;
    const char *usage;   /* what follows the name: "SESSION [PATH...]" */
    const char *summary; /* one line, under 60 columns */
    const char *details; /* optional paragraphs for --help */
    const struct flag *flags;
    bool takes_policy; /* also accepts every flag of the policy's table */
    size_t min_words, max_words;
    size_t command_at;  /* if not 0: the Nth word starts a command line, and ends our flags */
    bool passes_status; /* exits with a command's status, so our own failure is 125 */
    /* Returns the exit status, or a negative errno with `err` to be printed. */
    int (*run)(const struct args *args, struct error *err);
};

bool args_has(const struct args *args, const char *flag);
const char *args_value(const struct args *args, const char *flag); /* the last given, or NULL */

/* A flag's whole number, or `fallback` if it is not given. If it is no number, says so and gives
 * -1. */
int args_number(const struct args *args, const char *flag, int fallback);

/* Opens the session that the first word names ("last" if there is none). */
int args_session(const struct args *args, struct session **out, struct error *err);

/* Does `act` to the session that each word names. Of several, one that fails is reported and the
 * rest are still done. */
int args_each_session(const struct args *args,
                      int (*act)(const struct args *, struct session *, struct error *),
                      struct error *err);

/* For a command that takes a policy: resolves it into a zeroed `policy`. */
struct policy;
int args_policy(const struct args *args, char *const *command, struct policy *policy,
                struct error *err);

/* Prints the problem and the usage line; returns EXIT_USAGE. */
int args_usage(const struct args *args, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

/* Finishes or rolls back any interrupted decision, and says so if that fails. */
void cli_recover(const struct store *store);

/* "holdfast: ..." on stderr, with control characters made visible. */
void cli_say(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
void cli_print_json(const cJSON *json); /* one line on stdout */
bool cli_colour(void);                  /* stdout is a terminal, and NO_COLOR is unset */

/* Every command of this program; NULL-terminated. */
extern const struct command *const commands[];
