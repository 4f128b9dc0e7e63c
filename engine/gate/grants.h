/* Remembered answers, and what they say about a request. */
#pragma once

#include "engine/gate/approval.h"

struct grant {
    char id[9]; /* derived from the rest, so it is the same in every process */
    enum approval_kind kind;
    char *target;
    bool allow;
    bool subtree; /* a directory, with everything below it */
    bool read;    /* covers reading a file; any other covers changing it */
    bool flagged; /* given to a flagged request, so it covers those on this one path */
    bool always;  /* the project's rather than the session's */
};

struct grants {
    struct grant *items; /* oldest first */
    size_t count;
};
void grants_clear(struct grants *grants);
#define AUTO_GRANTS __attribute__((cleanup(grants_clear)))

enum verdict {
    VERDICT_ALLOW,
    VERDICT_ASK,
    VERDICT_DENY
};

/* The most specific grant decides each end of the request; the result is the worse of the two. */
enum verdict grants_judge(const struct grants *grants, const struct approval *request);

/* Adds what this answer remembers, replacing any grant of the same extent. */
void grants_remember(struct grants *grants, const struct approval *request, struct answer answer);
/* Returns whether there was one. */
bool grants_remove(struct grants *grants, const char *id);

/* "change /src/shop/build and below": one line, safe for a terminal, the caller's. */
char *grant_describe(const struct grant *grant);

cJSON *grant_to_json(const struct grant *grant);
cJSON *grants_to_json(const struct grants *grants);
void grants_add_json(struct grants *grants, const cJSON *array);

/* The file of grants in a session's or a project's directory. Loading adds; absence is empty. */
int grants_load(struct grants *grants, int dir_fd, struct error *err);
int grants_save(const struct grants *grants, int dir_fd, bool durable, struct error *err);
/* Held from a load to its save. Close the result to release it. */
int grants_lock(int dir_fd, struct error *err);
