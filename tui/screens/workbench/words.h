/* A typed line as words. */
#pragma once

#include "engine/base/strv.h"

/* Splits at spaces, with a shell's quotes and backslashes; nothing is expanded. Returns 1 if the
 * line has something that only a shell would understand, else 0; -EINVAL for an open quote. */
int words_split(const char *line, struct strv *words);
