/* asciicast, versions 2 and 3: the format that asciinema plays and records. */
#pragma once

#include <stdio.h>

#include "sessions/store/recording.h"
#include "sessions/store/session.h"

/* Writes a job's output, with a marker for each approval, decision, limit and checkpoint. `info`
 * says whether the recording was whole. */
int cast_export(const struct session *session, int job, int version, FILE *out,
                struct recording_info *info, struct error *err);

/* Turns a cast into job 0's recording in an empty directory, and its markers into events there.
 * Times count from the cast's own start. Returns 0, or the number of the line at which damage
 * ended it; -EINVAL if it is no cast at all. `name` is for messages. */
int cast_import(int fd, const char *name, int dir_fd, struct error *err);
