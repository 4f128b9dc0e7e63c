/* Conveniences over cJSON. Between our own processes and files, strings carry any byte but NUL;
 * what users' programs read goes through json_add_name and json_print, and is valid UTF-8. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stdint.h>

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "engine/base/strv.h"

static inline void drop_json(cJSON **json)
{
    cJSON_Delete(*json);
}
#define AUTO_JSON __attribute__((cleanup(drop_json)))

/* Readers accept a NULL object, and give the fallback for a missing or mistyped field. */
const cJSON *json_get(const cJSON *object, const char *key);
const char *json_str(const cJSON *object, const char *key, const char *fallback);
int64_t json_int(const cJSON *object, const char *key, int64_t fallback);
bool json_bool(const cJSON *object, const char *key);
void json_strv(const cJSON *object, const char *key, struct strv *out);

/* Writers replace an existing field. A NULL string is stored as null. */
void json_set(cJSON *object, const char *key, cJSON *value); /* takes `value` */
void json_set_str(cJSON *object, const char *key, const char *value);
void json_set_int(cJSON *object, const char *key, int64_t value); /* exact up to 10^15 */
void json_set_bool(cJSON *object, const char *key, bool value);
void json_set_strv(cJSON *object, const char *key, char *const *items);

/* Adds a name; one that is not UTF-8 also gets KEY_base64 with its exact bytes. */
void json_add_name(cJSON *object, const char *key, const char *name);

/* Appends the value on one line, safe for a terminal: invalid bytes become U+FFFD, and invisible
 * characters are escaped. */
void json_print(struct buf *out, const cJSON *json);

/* Whole files, of at most 64 MiB. */
int json_load(int dir_fd, const char *path, cJSON **out, struct error *err);
int json_save(int dir_fd, const char *path, const cJSON *json, bool durable, struct error *err);
