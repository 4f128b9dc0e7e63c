/* What the commands on staged changes share. */
#pragma once

#include "sessions/review/review.h"
#include "tui/cli/command.h"

/* The session that the first word names, and the changes that the other words select. */
struct chosen {
    struct session *session;
    struct review *review;
    struct selection selection;
};
int chosen_load(struct chosen *chosen, const struct args *args, unsigned review_options,
                struct error *err);
void chosen_clear(struct chosen *chosen);
#define AUTO_CHOSEN __attribute__((cleanup(chosen_clear)))

/* For a decision, which takes --all or paths. Returns 0, or EXIT_USAGE after saying so. */
int deciding_check_words(const struct args *args);

/* Says what was done, as in "applied", and what was left. Returns the exit status. */
int deciding_report(const struct args *args, const char *verb, const struct outcome *outcome);
/* Only the notes and what was left, on stderr. */
int deciding_report_rest(const struct outcome *outcome, const char *left_as);

/* One line of untrusted text on stdout. */
void deciding_print(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
