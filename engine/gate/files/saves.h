/* Recognising a save through a temporary file, so that one prompt can name the real file. */
#pragma once

#include "engine/gate/files/gateway.h"

/* Remembers that the caller opened this file, in case it goes on to save it. */
void saves_note_open(struct gateway *gateway, const struct node *node);

/* The path of the file that a new one called `name` is about to replace, or NULL. */
char *saves_subject(struct gateway *gateway, struct node *dir, int dir_fd, const char *name);

/* A save was allowed: for a moment, its process may finish it without asking again. */
void saves_begin(struct gateway *gateway, const char *path);
bool saves_cover(const struct gateway *gateway, const char *path);

/* After a revocation, no earlier yes may be carried further. */
void saves_forget(struct gateway *gateway);
