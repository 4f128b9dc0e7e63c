#include "sessions/git/parse.h"

#include <strings.h>

#include "engine/base/mem.h"
#include "engine/stage/rows.h"
#include "sessions/git/objects.h"

/* Each moves `*at` past a whole line, if it is as expected. */
static bool id_line(const char **at, const char *key, size_t id_size, struct git_id *id)
{
    if (!str_starts(*at, key))
        return false;
    const char *hex = *at + strlen(key);
    if (strcspn(hex, "\n") != 2 * id_size || !hex[2 * id_size] ||
        !git_id_parse(id, hex, 2 * id_size))
        return false;
    *at = hex + 2 * id_size + 1;
    return true;
}

/* "KEY Name <address> SECONDS +ZONE" */
static bool person_line(const char **at, const char *key, int64_t *time_s)
{
    static const char digits[] = "0123456789";
    if (!str_starts(*at, key))
        return false;
    const char *name = *at + strlen(key), *open = name + strcspn(name, "<>\n");
    if (*open != '<' || open == name || open[-1] != ' ')
        return false;
    const char *close = open + 1 + strcspn(open + 1, "<>\n");
    if (!str_starts(close, "> "))
        return false;
    const char *time = close + 2, *zone = time + strspn(time, digits);
    if (zone == time || zone - time > 15 || (*time == '0' && zone - time > 1) ||
        !(str_starts(zone, " +") || str_starts(zone, " -")) || strspn(zone + 2, digits) != 4 ||
        zone[6] != '\n')
        return false;
    *time_s = strtoll(time, NULL, 10);
    *at = zone + 7;
    return true;
}

bool parse_commit(const struct buf *text, size_t id_size, struct commit_links *links)
{
    const char *at = buf_str(text), *gap = strstr(at, "\n\n");
    *links = (struct commit_links){ .author = "", .body = gap ? gap + 2 : "" };
    if (!id_line(&at, "tree ", id_size, &links->tree))
        return false;
    links->parents = at;
    for (struct git_id parent; id_line(&at, "parent ", id_size, &parent);)
        links->parent_count++;
    if (str_starts(at, "author "))
        links->author = at + strlen("author ");
    return person_line(&at, "author ", &links->time_s) &&
           person_line(&at, "committer ", &links->time_s) && strlen(text->data) == text->len &&
           (gap || str_ends(text->data, "\n"));
}

struct git_id parse_parent(const struct commit_links *links, size_t index)
{
    size_t digits = (size_t)2 * links->tree.size, key = strlen("parent ");
    struct git_id id = { 0 };
    if (index < links->parent_count)
        git_id_parse(&id, links->parents + index * (key + digits + 1) + key, digits);
    return id;
}

int parse_tag(const struct buf *text, size_t id_size, struct git_id *target)
{
    const char *at = buf_str(text);
    if (!id_line(&at, "object ", id_size, target))
        return -EBADMSG;
    for (enum object_type type = OBJECT_COMMIT; type <= OBJECT_TAG; type++) {
        AUTO_FREE char *lines = xasprintf("type %s\ntag ", object_type_name(type));
        const char *name_end = str_starts(at, lines) ? strchr(at + strlen(lines), '\n') : NULL;
        if (!name_end)
            continue;
        const char *tagger = name_end + 1;
        int64_t time_s = 0;
        if (!str_starts(tagger, "tagger ") || person_line(&tagger, "tagger ", &time_s))
            return (int)type;
    }
    return -EBADMSG;
}

bool parse_tree_entry(const struct buf *tree, size_t id_size, size_t *offset,
                      struct tree_entry *entry)
{
    *entry = (struct tree_entry){ 0 };
    if (*offset >= tree->len)
        return true;
    const char *at = tree->data + *offset;
    size_t digits = strspn(at, "01234567"), len = strlen(at);
    if (!digits || digits > 6 || at[digits] != ' ' || len + 1 + id_size > tree->len - *offset)
        return false;
    *entry = (struct tree_entry){ at + digits + 1, (uint32_t)strtoul(at, NULL, 8),
                                  git_id_from_bytes(at + len + 1, id_size) };
    *offset += len + 1 + id_size;
    return true;
}

int parse_entry_order(const struct tree_entry *a, const struct tree_entry *b)
{
    size_t at = 0;
    while (a->name[at] && a->name[at] == b->name[at])
        at++;
    int first = a->name[at] ? (unsigned char)a->name[at] : a->mode == MODE_TREE ? '/' : 0;
    int second = b->name[at] ? (unsigned char)b->name[at] : b->mode == MODE_TREE ? '/' : 0;
    return first - second;
}

/* Other systems take these for ".git" too. */
static bool names_git_dir(const char *name)
{
    size_t len = strncasecmp(name, ".git", 4) == 0 ? 4 : strncasecmp(name, "git~1", 5) == 0 ? 5 : 0;
    return len && strchr("\\:", name[len + strspn(name + len, ". ")]);
}

static bool entry_is_sound(const struct tree_entry *entry)
{
    const char *name = entry->name;
    if (!*name || strchr(name, '/') || str_eq(name, ".") || str_eq(name, "..") ||
        names_git_dir(name))
        return false;
    if (entry->mode == 0120000)
        return strcasecmp(name, ".gitmodules") != 0;
    return entry->mode == MODE_TREE || entry->mode == MODE_SUBMODULE || entry->mode == 0100644 ||
           entry->mode == 0100755 || entry->mode == 0100664;
}

bool parse_tree_is_sound(const struct buf *tree, size_t id_size)
{
    AUTO_TABLE struct table names = { 0 }; /* a file and a directory of one name sort apart */
    struct tree_entry last = { 0 }, entry;
    for (size_t at = 0; parse_tree_entry(tree, id_size, &at, &entry); last = entry) {
        if (!entry.name)
            return true;
        if (!entry_is_sound(&entry) || table_find(&names, entry.name) ||
            (last.name && parse_entry_order(&last, &entry) >= 0))
            break;
        table_put(&names, entry.name);
    }
    return false;
}
