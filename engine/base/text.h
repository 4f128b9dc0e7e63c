/* Untrusted bytes as text: decoding, and forms that are safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/buf.h"

/* Returns the length of the character at `text`, or 0 if it is not whole, valid UTF-8. */
size_t utf8_decode(const char *text, size_t len, uint32_t *codepoint);
size_t utf8_encode(uint32_t codepoint, char out[4]);
bool utf8_valid(const char *text, size_t len);

/* Controls, and the invisible characters that reorder or hide text. */
bool text_is_control(uint32_t codepoint);

/* Appends `text` with controls and invalid bytes spelled out (\n, \e, \xff, \u202e). The ASCII
 * controls listed in `keep`, such as "\n\t", pass. */
void text_add_visible(struct buf *out, const char *text, size_t len, const char *keep);

/* The same for one line, as a string the caller frees. */
char *text_visible(const char *text);

/* Appends the words as a shell would need them quoted, made visible. */
void text_add_command(struct buf *out, char *const *argv);

void text_add_base64(struct buf *out, const void *data, size_t len);
int text_decode_base64(struct buf *out, const char *text, size_t len); /* or -EINVAL */

/* The index of `word`, ignoring case, or -EINVAL. It may be NULL. */
int text_find_word(const char *const *words, size_t count, const char *word);

/* FNV-1a. Recordings store it, so it cannot change. */
uint32_t text_hash(const void *bytes, size_t len);

/* Edit distance, ignoring case, for "did you mean"; large for long words. */
size_t text_distance(const char *a, const char *b);
