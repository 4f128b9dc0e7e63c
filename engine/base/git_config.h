/* Git's configuration files, read without running git. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/base/buf.h"
#include "engine/base/git_layout.h"
#include "engine/base/strv.h"

/* `key` is "section.name" or "section.Subsection.name", with section and name in lower case.
 * A name without a value has the value "true". */
typedef void gitconfig_visit(void *data, const char *key, const char *value);

/* Visits each setting in order, following no include. Returns -EBADMSG at the first thing that git
 * would not accept. */
int gitconfig_parse(const char *text, size_t size, gitconfig_visit *visit, void *data);

/* The host's settings that Holdfast has a use for. Each may be NULL; paths are absolute. */
struct gitconfig {
    char *name, *email;
    char *excludes_file;  /* git's default if none is set; it may not exist */
    char *hooks_dir;      /* core.hooksPath */
    struct strv includes; /* every file that an include names, whatever its condition */
};

/* Reads the user's files, with their includes; `layout`, which may be NULL, decides `includeIf
 * "gitdir:..."`. `with_repository` adds the repository's own file. A stranger may have written
 * that one, so never show the agent a file that it names. */
void gitconfig_load(struct gitconfig *config, const struct git_layout *layout,
                    bool with_repository);
void gitconfig_clear(struct gitconfig *config);
#define AUTO_GITCONFIG __attribute__((cleanup(gitconfig_clear)))

/* Appends one of the host's small text files, following links as git does. False if it is
 * missing, huge or not a regular file. */
bool gitconfig_read_file(const char *path, struct buf *out);
