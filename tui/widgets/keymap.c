#include "tui/widgets/keymap.h"

#include <strings.h>

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "engine/base/mem.h"

struct rebinding {
    const struct key_table *table;
    const struct binding *binding;
    uint32_t keys[KEYMAP_MAX_KEYS];
    size_t count;
};

static int parse_keys(const char *names, uint32_t keys[KEYMAP_MAX_KEYS], struct error *err)
{
    int count = 0;
    if (strcasecmp(names, "none") == 0)
        return 0;
    while (*(names += strspn(names, " \t"))) {
        size_t length = strcspn(names, " \t");
        if (count == KEYMAP_MAX_KEYS)
            return error_say(err, EINVAL, "an action can have at most %d keys", KEYMAP_MAX_KEYS);
        /* People also separate keys with commas. */
        uint32_t key = key_parse(names, length);
        if (!key && length > 1 && names[length - 1] == ',')
            key = key_parse(names, length - 1);
        if (!key)
            return error_say(err, EINVAL,
                             "'%.*s' is no key; keys look like j, G, Enter, Ctrl-d "
                             "or F5",
                             (int)length, names);
        keys[count++] = key;
        names += length;
    }
    return count;
}

static const struct rebinding *claimant(const struct keymap *keymap, const struct key_table *table,
                                        uint32_t key)
{
    for (size_t i = 0; i < keymap->count; i++)
        for (size_t j = 0; keymap->items[i].table == table && j < keymap->items[i].count; j++)
            if (keymap->items[i].keys[j] == key)
                return &keymap->items[i];
    return NULL;
}

static struct rebinding *rebinding_of(const struct keymap *keymap, const struct binding *binding)
{
    for (size_t i = 0; i < keymap->count; i++)
        if (keymap->items[i].binding == binding)
            return &keymap->items[i];
    return NULL;
}

int keymap_bind(struct keymap *keymap, const struct key_table *table, const struct binding *binding,
                const char *names, struct error *err)
{
    struct rebinding wanted = { table, binding };
    int count = parse_keys(names, wanted.keys, err);
    if (count < 0)
        return count;
    wanted.count = (size_t)count;
    for (size_t i = 0; i < wanted.count; i++) {
        const struct rebinding *other = claimant(keymap, table, wanted.keys[i]);
        char name[KEY_NAME_MAX];
        if (other && other->binding != binding)
            return error_say(err, EEXIST, "%s is already the key for '%s'",
                             key_name(wanted.keys[i], name), other->binding->name);
    }
    struct rebinding *slot = rebinding_of(keymap, binding);
    *(slot ? slot : ARRAY_PUSH(keymap->items, keymap->count)) = wanted;
    return 0;
}

void keymap_clear(struct keymap *keymap)
{
    free(keymap->items);
    *keymap = (struct keymap){ 0 };
}

size_t keymap_keys(const struct keymap *keymap, const struct key_table *table,
                   const struct binding *binding, uint32_t keys[KEYMAP_MAX_KEYS])
{
    const struct rebinding *own = rebinding_of(keymap, binding);
    if (own) {
        memcpy(keys, own->keys, sizeof own->keys);
        return own->count;
    }
    size_t kept = 0;
    for (int i = 0, count = parse_keys(binding->keys, keys, NULL); i < count; i++)
        if (!claimant(keymap, table, keys[i]))
            keys[kept++] = keys[i];
    return kept;
}

const struct binding *keymap_find(const struct keymap *keymap, const struct key_table *table,
                                  uint32_t key)
{
    for (size_t i = 0; table && i < table->count; i++) {
        uint32_t keys[KEYMAP_MAX_KEYS];
        for (size_t left = keymap_keys(keymap, table, &table->bindings[i], keys); left > 0; left--)
            if (keys[left - 1] == key)
                return &table->bindings[i];
    }
    return NULL;
}

uint32_t keymap_key(const struct keymap *keymap, const struct key_table *table, int action)
{
    uint32_t keys[KEYMAP_MAX_KEYS];
    for (size_t i = 0; i < table->count; i++)
        if (table->bindings[i].action == action &&
            keymap_keys(keymap, table, &table->bindings[i], keys))
            return keys[0];
    return K_NONE;
}

const char *keymap_label(const struct keymap *keymap, const struct key_table *table, int action,
                         char name[KEY_NAME_MAX])
{
    return key_name(keymap_key(keymap, table, action), name);
}

void keymap_describe(const struct keymap *keymap, const struct key_table *table,
                     const struct binding *binding, struct buf *out)
{
    uint32_t keys[KEYMAP_MAX_KEYS];
    char name[KEY_NAME_MAX];
    for (size_t i = 0, count = keymap_keys(keymap, table, binding, keys); i < count; i++)
        buf_printf(out, "%s%s", i ? " " : "", key_name(keys[i], name));
}
