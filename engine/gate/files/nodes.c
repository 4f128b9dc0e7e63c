#include "engine/gate/files/nodes.h"

#include "engine/base/mem.h"

#define KEY_NAME sizeof(uint64_t)
#define NAME_BYTES 4096 /* more than FUSE carries */

const char *node_name(const struct node *node)
{
    return node->key + KEY_NAME;
}

static size_t make_key(char *key, const struct node *parent, const char *name, size_t len)
{
    uint64_t id = parent ? parent->id : 0;
    memcpy(key, &id, KEY_NAME);
    memcpy(key + KEY_NAME, name, len);
    key[KEY_NAME + len] = '\0';
    return KEY_NAME + len;
}

static void give_name(struct nodes *nodes, struct node *node, struct node *parent, const char *name)
{
    size_t len = strlen(name);
    free(node->key);
    node->key = xmalloc(KEY_NAME + len + 1);
    unsigned key_len = (unsigned)make_key(node->key, parent, name, len);
    node->parent = parent;
    node->named = true;
    if (parent)
        parent->children++;
    HASH_ADD_KEYPTR(hh, nodes->by_name, node->key, key_len, node);
}

/* An id is a slot, counted from 1, and how often that slot has been reused. */
static struct node *node_new(struct nodes *nodes, const struct stat *st)
{
    if (!nodes->first_free) {
        (void)ARRAY_PUSH(nodes->slots, nodes->slot_count);
        nodes->first_free = (uint32_t)nodes->slot_count;
    }
    struct node_slot *slot = &nodes->slots[nodes->first_free - 1];
    slot->node = xcalloc(1, sizeof *slot->node);
    slot->node->id = (uint64_t)slot->generation << 32 | nodes->first_free;
    slot->node->ino = st->st_ino;
    slot->node->type = st->st_mode & S_IFMT;
    nodes->first_free = slot->next_free;
    if (!S_ISDIR(st->st_mode))
        nodes->file_count++;
    return slot->node;
}

static void node_free(struct nodes *nodes, struct node *node)
{
    nodes->dropping(nodes->data, node);
    nodes_unname(nodes, node);
    uint32_t place = (uint32_t)node->id;
    struct node_slot *slot = &nodes->slots[place - 1];
    *slot = (struct node_slot){ NULL, slot->generation + 1, nodes->first_free };
    nodes->first_free = place;
    if (!S_ISDIR(node->type))
        nodes->file_count--;
    free(node->stands_for);
    free(node->key);
    free(node);
}

void nodes_init(struct nodes *nodes, const char *root_name, const struct stat *st)
{
    nodes->root = node_new(nodes, st);
    nodes->root->pinned = true;
    give_name(nodes, nodes->root, NULL, root_name);
}

void nodes_clear(struct nodes *nodes)
{
    for (size_t i = 0; i < nodes->slot_count; i++)
        if (nodes->slots[i].node)
            node_free(nodes, nodes->slots[i].node);
    free(nodes->slots);
    *nodes = (struct nodes){ 0 };
}

struct node *nodes_get(const struct nodes *nodes, uint64_t id)
{
    size_t index = (size_t)(uint32_t)id - 1;
    struct node *node = index < nodes->slot_count ? nodes->slots[index].node : NULL;
    if (!node || node->id != id)
        return NULL;
    node->recent = true;
    return node;
}

struct node *nodes_find(const struct nodes *nodes, const struct node *parent, const char *name)
{
    char key[KEY_NAME + NAME_BYTES + 1];
    unsigned key_len = (unsigned)make_key(key, parent, name, strnlen(name, NAME_BYTES));
    struct node *node = NULL;
    HASH_FIND(hh, nodes->by_name, key, key_len, node);
    return node;
}

struct node *nodes_enter(struct nodes *nodes, struct node *parent, const char *name,
                         const struct stat *st)
{
    struct node *node = nodes_find(nodes, parent, name);
    if (!node || !node_matches(node, st)) {
        if (node)
            nodes_unname(nodes, node);
        node = node_new(nodes, st);
        give_name(nodes, node, parent, name);
    }
    node->lookups++;
    node->recent = true;
    return node;
}

void nodes_release(struct nodes *nodes, struct node *node)
{
    while (node->parent && !node->lookups && !node->children && !node->handles) {
        struct node *parent = node->parent;
        node_free(nodes, node);
        parent->children--;
        node = parent;
    }
}

void nodes_forget(struct nodes *nodes, struct node *node, uint64_t lookups)
{
    node->lookups -= MIN(lookups, node->lookups);
    nodes_release(nodes, node);
}

/* The clock algorithm. A directory stays, since it may be some process's working directory. */
void nodes_trim(struct nodes *nodes)
{
    for (size_t left = 2 * nodes->slot_count; left && nodes->file_count > nodes->max_files;
         left--) {
        struct node *node = nodes->slots[nodes->hand++ % nodes->slot_count].node;
        if (!node || S_ISDIR(node->type) || node->handles || node->pinned)
            continue;
        if (node->recent) {
            node->recent = false;
            continue;
        }
        struct node *parent = node->parent;
        node_free(nodes, node);
        parent->children--;
        nodes_release(nodes, parent);
    }
}

void nodes_unname(struct nodes *nodes, struct node *node)
{
    if (node->named)
        HASH_DEL(nodes->by_name, node);
    node->named = false;
}

void nodes_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name)
{
    nodes_unname(nodes, node);
    node->parent->children--; /* the kernel holds both directories during a rename */
    give_name(nodes, node, parent, name);
}

char *node_path(const struct node *node, const char *name)
{
    size_t size = name ? strlen(name) + 1 : 0;
    for (const struct node *at = node; at; at = at->parent)
        if (*node_name(at))
            size += strlen(node_name(at)) + 1;
    char *path = xcalloc(size + 1, 1), *start = path + size;
    for (const struct node *at = node; name || at;) {
        if (!name) {
            name = node_name(at);
            at = at->parent;
        }
        size_t len = strlen(name);
        if (len) {
            start -= len + 1;
            memcpy(start, name, len + 1);
            start[len] = '/';
        }
        name = NULL;
    }
    if (size)
        path[size - 1] = '\0';
    return path;
}
