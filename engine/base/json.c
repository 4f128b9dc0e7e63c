#include "engine/base/json.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"

const cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_str(const cJSON *object, const char *key, const char *fallback)
{
    const char *value = cJSON_GetStringValue(json_get(object, key));
    return value ? value : fallback;
}

int64_t json_int(const cJSON *object, const char *key, int64_t fallback)
{
    double value = cJSON_GetNumberValue(json_get(object, key)); /* NaN if absent */
    return value > -0x1p63 && value < 0x1p63 ? (int64_t)value : fallback;
}

bool json_bool(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

void json_strv(const cJSON *object, const char *key, struct strv *out)
{
    const cJSON *array = json_get(object, key), *item = NULL;
    cJSON_ArrayForEach (item, array)
        if (cJSON_IsString(item))
            strv_add(out, item->valuestring);
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (!cJSON_AddItemToObject(object, key, value))
        cJSON_Delete(value);
}

void json_set_str(cJSON *object, const char *key, const char *value)
{
    json_set(object, key, value ? cJSON_CreateString(value) : cJSON_CreateNull());
}

void json_set_int(cJSON *object, const char *key, int64_t value)
{
    json_set(object, key, cJSON_CreateNumber((double)value));
}

void json_set_bool(cJSON *object, const char *key, bool value)
{
    json_set(object, key, cJSON_CreateBool(value));
}

void json_set_strv(cJSON *object, const char *key, char *const *items)
{
    cJSON *array = cJSON_CreateArray();
    for (; items && *items; items++)
        cJSON_AddItemToArray(array, cJSON_CreateString(*items));
    json_set(object, key, array);
}

void json_add_name(cJSON *object, const char *key, const char *name)
{
    json_set_str(object, key, name);
    if (!name || utf8_valid(name, strlen(name)))
        return;
    AUTO_FREE char *exact_key = xasprintf("%s_base64", key);
    AUTO_BUF struct buf exact = { 0 };
    text_add_base64(&exact, name, strlen(name));
    json_set_str(object, exact_key, buf_str(&exact));
}

void json_print(struct buf *out, const cJSON *json)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(json);
    if (!text)
        return;
    size_t len = strlen(text), plain = 0;
    for (size_t at = 0; at < len;) {
        uint32_t c = 0xfffd;
        size_t size = utf8_decode(text + at, len - at, &c);
        if (size && !text_is_control(c)) {
            at += size;
            continue;
        }
        buf_add(out, text + plain, at - plain);
        if (c > 0xffff)
            buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
        else
            buf_printf(out, "\\u%04x", c);
        at += MAX(size, 1);
        plain = at;
    }
    buf_add(out, text + plain, len - plain);
}

int json_load(int dir_fd, const char *path, cJSON **out, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    int result = tree_read_file(dir_fd, path, &text, 64 << 20, err);
    if (result < 0)
        return result;
    *out = cJSON_ParseWithLength(buf_str(&text), text.len);
    return *out ? 0 : error_say(err, EBADMSG, "'%s' is damaged: it is not JSON", path);
}

int json_save(int dir_fd, const char *path, const cJSON *json, bool durable, struct error *err)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(json);
    if (!text)
        return error_set(err, ENOMEM, "cannot write '%s'", path);
    return tree_write_file(dir_fd, path, text, strlen(text), durable, err);
}
