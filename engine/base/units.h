/* Sizes and durations as people type and read them. */
#pragma once

#include <stdint.h>

#include "engine/base/error.h"

/* "512M", "2GiB", "1.5 gb", "4096". Every prefix is a power of 1024. */
int units_parse_size(const char *text, uint64_t *bytes, struct error *err);

/* "90s", "5m", "1h30m", "250ms", "14d"; a bare number is seconds. */
int units_parse_duration(const char *text, uint64_t *ms, struct error *err);

/* Returned by value, for use in place: printf("%s", units_size(n).text). */
struct unit_text {
    char text[24];
};
struct unit_text units_size(uint64_t bytes);  /* "412M", "1.5G" */
struct unit_text units_duration(uint64_t ms); /* "250ms", "1.5s", "42s", "1m30s", "3h" */
struct unit_text units_age(uint64_t ms);      /* in one unit: "42s", "1m", "3h", "2d" */
