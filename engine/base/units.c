#include "engine/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "engine/base/mem.h"

struct unit {
    const char *names; /* each between spaces; the first is printed */
    uint64_t scale;
};

static const struct unit sizes[] = {
    { " B  byte bytes ", 1 },        { " K KB KiB Ki ", 1ULL << 10 },
    { " M MB MiB Mi ", 1ULL << 20 }, { " G GB GiB Gi ", 1ULL << 30 },
    { " T TB TiB Ti ", 1ULL << 40 },
};
static const struct unit durations[] = {
    { " ms ", 1 },
    { " s  sec secs second seconds ", 1000 },
    { " m min mins minute minutes ", 60000 },
    { " h hr hour hours ", 3600000 },
    { " d day days ", 86400000 },
    { " w week weeks ", 604800000 },
};

/* Reads one number with its unit and adds it to `total`. Returns the rest, or NULL. The decimal
 * point is "." in every locale. */
static const char *add_term(const char *text, const struct unit *units, size_t count, double *total)
{
    double value = 0, place = 1;
    text += strspn(text, " \t");
    if (!isdigit((unsigned char)text[*text == '.']))
        return NULL;
    for (; isdigit((unsigned char)*text); text++)
        value = value * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++)
            value += (*text - '0') * (place /= 10);
    text += strspn(text, " \t");
    int length = 0;
    while (length < 12 && isalpha((unsigned char)text[length]))
        length++;
    char name[16];
    snprintf(name, sizeof name, " %.*s ", length, text);
    text += length;
    text += strspn(text, " \t");
    if (!length && *text)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcasestr(units[i].names, name)) {
            *total += value * (double)units[i].scale;
            return *total < 0x1p62 ? text : NULL;
        }
    }
    return NULL;
}

int units_parse_size(const char *text, uint64_t *bytes, struct error *err)
{
    double total = 0;
    const char *rest = add_term(text, sizes, ARRAY_LEN(sizes), &total);
    if (!rest || *rest)
        return error_say(err, EINVAL, "'%s' is not a size; write it like 512M or 2GiB", text);
    *bytes = (uint64_t)total;
    return 0;
}

int units_parse_duration(const char *text, uint64_t *ms, struct error *err)
{
    double total = 0;
    const char *rest = text;
    do
        rest = add_term(rest, durations, ARRAY_LEN(durations), &total);
    while (rest && *rest);
    if (!rest)
        return error_say(err, EINVAL, "'%s' is not a duration; write it like 90s or 5m", text);
    *ms = (uint64_t)(total + 0.999); /* a tiny duration must not become "none" */
    return 0;
}

static struct unit_text format(uint64_t value, const struct unit *units, size_t count, bool tenths)
{
    const struct unit *unit = &units[count - 1];
    while (unit > units && value < unit->scale)
        unit--;
    uint64_t whole = value / unit->scale, tenth = value % unit->scale * 10 / unit->scale;
    int length = (int)strcspn(unit->names + 1, " ");
    struct unit_text out;
    if (tenths && tenth && whole < 10)
        snprintf(out.text, sizeof out.text, "%u.%u%.1s", (unsigned)whole, (unsigned)tenth,
                 unit->names + 1);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%.*s", whole, length, unit->names + 1);
    return out;
}

struct unit_text units_size(uint64_t bytes)
{
    return format(bytes, sizes, ARRAY_LEN(sizes), true);
}

struct unit_text units_age(uint64_t ms)
{
    return format(ms, durations, ARRAY_LEN(durations) - 1, false);
}

struct unit_text units_duration(uint64_t ms)
{
    size_t unit = ARRAY_LEN(durations) - 2;
    while (unit && ms < durations[unit].scale)
        unit--;
    struct unit_text out = format(ms, durations, unit + 1, unit == 1);
    uint64_t rest = ms % durations[unit].scale;
    size_t len = strlen(out.text);
    if (unit > 1 && rest >= durations[unit - 1].scale)
        snprintf(out.text + len, sizeof out.text - len, "%.4s", units_age(rest).text);
    return out;
}
