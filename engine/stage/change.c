#include "engine/stage/change.h"

static const struct {
    const char *name;
    char letter;
} kinds[] = {
    [CHANGE_ADDED] = { "added", 'A' },     [CHANGE_MODIFIED] = { "modified", 'M' },
    [CHANGE_DELETED] = { "deleted", 'D' }, [CHANGE_RENAMED] = { "renamed", 'R' },
    [CHANGE_TYPE] = { "type", 'T' },       [CHANGE_MODE] = { "mode", 'P' },
};

const char *change_kind_name(enum change_kind kind)
{
    return kinds[kind].name;
}

char change_kind_letter(enum change_kind kind)
{
    return kinds[kind].letter;
}
