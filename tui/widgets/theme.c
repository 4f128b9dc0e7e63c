/* A theme's lines are first collected, its base's before its own, and only then resolved. So a
 * theme that redefines one colour of the palette changes every role that names it. */
#include "tui/widgets/theme.h"

#include <ctype.h>

#include "engine/base/dirs.h"
#include "engine/base/ini.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"

#define MAX_BASES 8
#define MAX_RULES 4096

static const struct role_row {
    const char *name;
    const char *basic; /* with sixteen colours */
    const char *mono;  /* with none */
} role_rows[ROLE_COUNT] = {
    [ROLE_TEXT] = { "text", "default on default", "" },
    [ROLE_MUTED] = { "muted", "faint", "faint" },
    [ROLE_ACCENT] = { "accent", "cyan", "" },
    [ROLE_TITLE] = { "title", "bold", "bold" },
    [ROLE_BORDER] = { "border", "faint", "faint" },
    [ROLE_BORDER_FOCUSED] = { "border_focused", "cyan", "bold" },
    [ROLE_SELECTED] = { "selected", "bright-white on blue", "reverse" },
    [ROLE_SELECTED_IDLE] = { "selected_idle", "bold underline", "bold underline" },
    [ROLE_MARKED] = { "marked", "reverse", "reverse" },
    [ROLE_MATCH] = { "match", "black on yellow", "reverse underline" },
    [ROLE_CONTROL] = { "control", "magenta reverse", "reverse" },
    [ROLE_BAR] = { "bar", "", "" },
    [ROLE_TAB_ACTIVE] = { "tab_active", "black on cyan", "reverse" },
    [ROLE_KEY] = { "key", "cyan bold", "bold" },
    [ROLE_SUCCESS] = { "success", "green", "" },
    [ROLE_WARNING] = { "warning", "yellow", "bold" },
    [ROLE_ERROR] = { "error", "red bold", "bold" },
    [ROLE_PROMPT] = { "prompt", "yellow bold", "bold" },
    [ROLE_FILE_ADDED] = { "file_added", "green", "" },
    [ROLE_FILE_MODIFIED] = { "file_modified", "yellow", "" },
    [ROLE_FILE_DELETED] = { "file_deleted", "red", "" },
    [ROLE_FILE_RENAMED] = { "file_renamed", "cyan", "" },
    [ROLE_FILE_CONFLICT] = { "file_conflict", "red bold", "bold" },
    [ROLE_FILE_FLAGGED] = { "file_flagged", "magenta bold", "bold" },
    [ROLE_FOLDER] = { "folder", "blue bold", "bold" },
    [ROLE_DIFF_HEADER] = { "diff_header", "bold", "bold" },
    [ROLE_DIFF_HUNK] = { "diff_hunk", "cyan", "underline" },
    [ROLE_DIFF_LINE_NUMBER] = { "diff_line_number", "faint", "faint" },
    [ROLE_DIFF_ADDED] = { "diff_added", "green", "bold" },
    [ROLE_DIFF_REMOVED] = { "diff_removed", "red", "faint" },
    [ROLE_DIFF_ADDED_WORD] = { "diff_added_word", "green reverse", "reverse" },
    [ROLE_DIFF_REMOVED_WORD] = { "diff_removed_word", "red reverse", "reverse" },
    [ROLE_DIFF_ADDED_SIGN] = { "diff_added_sign", "green", "bold" },
    [ROLE_DIFF_REMOVED_SIGN] = { "diff_removed_sign", "red", "bold" },
    [ROLE_SYNTAX_KEYWORD] = { "syntax_keyword", "magenta", "" },
    [ROLE_SYNTAX_TYPE] = { "syntax_type", "cyan", "" },
    [ROLE_SYNTAX_FUNCTION] = { "syntax_function", "blue", "" },
    [ROLE_SYNTAX_STRING] = { "syntax_string", "yellow", "" },
    [ROLE_SYNTAX_NUMBER] = { "syntax_number", "cyan", "" },
    [ROLE_SYNTAX_COMMENT] = { "syntax_comment", "faint", "" },
    [ROLE_SYNTAX_PREPROCESSOR] = { "syntax_preprocessor", "magenta", "" },
};

static const char *const color_names[] = { "black", "red",     "green", "yellow",
                                           "blue",  "magenta", "cyan",  "white" };
/* In the order of enum style_attr's bits. */
static const char *const attr_names[] = { "bold",  "faint",   "italic",    "underline",
                                          "blink", "reverse", "invisible", "strike" };

enum section {
    SECTION_PALETTE,
    SECTION_PALETTE_256,
    SECTION_ROLES,
    SECTION_ROLES_16,
    SECTION_COUNT
};
static const char *const section_names[] = { "palette", "palette.256", "roles", "roles.16" };

struct rule {
    enum section section;
    char *place; /* "FILE:LINE" */
    char *key, *value;
    uint32_t ink; /* of a palette's rule */
};

struct sheet {
    struct rule *rules;
    size_t count;
    enum color_depth depth;
    struct strv files; /* read so far */
};

static void sheet_clear(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->count; i++) {
        free(sheet->rules[i].place);
        free(sheet->rules[i].key);
        free(sheet->rules[i].value);
    }
    free(sheet->rules);
    strv_clear(&sheet->files);
}

static int role_find(const char *name)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        if (str_eq(name, role_rows[role].name))
            return role;
    return -1;
}

const char *role_name(enum role role)
{
    return role_rows[role].name;
}

/* Spelled as the INI reader spells keys. */
static char *fold(const char *text)
{
    char *folded = xstrdup(text);
    for (char *at = folded; *at; at++)
        *at = *at == '-' ? '_' : (char)tolower((unsigned char)*at);
    return folded;
}

static uint32_t parse_ink(const char *word)
{
    size_t length = strlen(word);
    if (str_eq(word, "default"))
        return INK_DEFAULT;
    if (word[0] == '#' && length == 7 && strspn(word + 1, "0123456789abcdef") == 6)
        return INK_RGB(strtoul(word + 1, NULL, 16));
    if (length >= 1 && length <= 3 && strspn(word, "0123456789") == length) {
        unsigned long index = strtoul(word, NULL, 10);
        return index < 256 ? INK_INDEX(index) : INK_UNSET;
    }
    bool bright = str_starts(word, "bright_");
    int index = text_find_word(color_names, 8, word + (bright ? strlen("bright_") : 0));
    return index < 0 ? INK_UNSET : INK_INDEX(index + (bright ? 8 : 0));
}

static uint32_t palette_ink(const struct sheet *sheet, const char *word)
{
    uint32_t ink = INK_UNSET;
    for (size_t i = 0; sheet && i < sheet->count; i++) {
        const struct rule *rule = &sheet->rules[i];
        bool applies = rule->section == SECTION_PALETTE ||
                       (rule->section == SECTION_PALETTE_256 && sheet->depth == DEPTH_256);
        if (applies && str_eq(rule->key, word))
            ink = rule->ink;
    }
    return ink ? ink : parse_ink(word);
}

/* "FOREGROUND on BACKGROUND ATTRIBUTE...", each part optional. */
static int parse_style(const struct sheet *palette, const char *text, const char *place,
                       struct style *style, struct error *err)
{
    AUTO_FREE char *words = fold(text);
    *style = (struct style){ 0 };
    uint32_t *target = &style->fg;
    char *rest = NULL;
    for (char *word = strtok_r(words, " \t,", &rest); word; word = strtok_r(NULL, " \t,", &rest)) {
        int attr = text_find_word(attr_names, ARRAY_LEN(attr_names), word);
        if (attr >= 0)
            style->attrs |= 1U << attr;
        else if (str_eq(word, "on"))
            target = &style->bg;
        else if (*target)
            return error_say(err, EINVAL,
                             "%s: '%s' is one colour too many; a background follows "
                             "the word 'on'",
                             place, word);
        else if (!(*target = palette_ink(palette, word)))
            return error_say(err, EINVAL,
                             "%s: '%s' is no colour, attribute or palette name; try "
                             "#rrggbb, 0 to 255, red or bold",
                             place, word);
    }
    if (target == &style->bg && !style->bg)
        return error_say(err, EINVAL, "%s: a colour must follow 'on'", place);
    return 0;
}

void theme_init(struct theme *theme, enum color_depth depth)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        parse_style(NULL, depth == DEPTH_NONE ? role_rows[role].mono : role_rows[role].basic, "",
                    &theme->roles[role], NULL);
}

static void theme_folders(struct strv *folders)
{
    AUTO_FREE char *config = dirs_config();
    strv_add_owned(folders, path_join(config, "themes"));
    strv_add_owned(folders, dirs_data("themes"));
}

void theme_list(struct strv *names)
{
    AUTO_STRV struct strv folders = { 0 };
    theme_folders(&folders);
    for (size_t i = 0; i < folders.count; i++) {
        AUTO_FD int fd = open(folders.items[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        AUTO_STRV struct strv files = { 0 };
        if (fd < 0 || tree_list(fd, "", &files) < 0)
            continue;
        for (size_t j = 0; j < files.count; j++) {
            if (!str_ends(files.items[j], ".ini"))
                continue;
            files.items[j][strlen(files.items[j]) - strlen(".ini")] = '\0';
            if (!strv_has(names, files.items[j]))
                strv_add(names, files.items[j]);
        }
    }
    strv_sort(names);
}

static int sheet_read(struct sheet *sheet, const char *name, struct error *err);

static int collect(void *context, const struct ini_entry *entry, struct error *err)
{
    struct sheet *sheet = context;
    if (str_eq(entry->section, "theme")) {
        if (!str_eq(entry->key, "base"))
            return error_say(err, EINVAL, "unknown setting '%s'; did you mean 'base'?", entry->key);
        if (sheet->count)
            return error_say(err, EINVAL, "'base' must come before any colour");
        return sheet_read(sheet, entry->value, err);
    }
    int section = text_find_word(section_names, SECTION_COUNT, entry->section);
    if (section < 0)
        return error_say(err, EINVAL,
                         "unknown section [%s]; a theme has [theme], [palette], "
                         "[palette.256], [roles] and [roles.16]",
                         entry->section);
    if (sheet->count == MAX_RULES)
        return error_say(err, EFBIG, "a theme may have at most %d lines", MAX_RULES);
    uint32_t ink = INK_UNSET;
    if (section < SECTION_ROLES) {
        AUTO_FREE char *word = fold(entry->value);
        if (!(ink = parse_ink(word)))
            return error_say(err, EINVAL, "'%s' is no colour; try #rrggbb, 0 to 255, or red",
                             entry->value);
    } else if (role_find(entry->key) < 0) {
        struct ini_nearest nearest = { .word = entry->key };
        for (int role = 0; role < ROLE_COUNT; role++)
            ini_nearest_offer(&nearest, role_rows[role].name);
        return error_say(err, EINVAL, "unknown role '%s'; did you mean '%s'?", entry->key,
                         nearest.best);
    }
    *ARRAY_PUSH(sheet->rules, sheet->count) =
        (struct rule){ (enum section)section, xasprintf("%s:%d", entry->file, entry->line),
                       xstrdup(entry->key), xstrdup(entry->value), ink };
    return 0;
}

/* A file is read once, so a user's dark.ini may have the shipped one as its base. */
static int sheet_read(struct sheet *sheet, const char *name, struct error *err)
{
    AUTO_STRV struct strv folders = { 0 };
    theme_folders(&folders);
    AUTO_FREE char *folded = xstrdup(name);
    for (char *at = folded; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    bool seen = sheet->files.count >= MAX_BASES;
    for (size_t i = 0; i < folders.count * 2 && sheet->files.count < MAX_BASES; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s.ini", folders.items[i / 2], i % 2 ? folded : name);
        if (strv_has(&sheet->files, path)) {
            seen = true;
        } else if (access(path, F_OK) == 0) {
            strv_add(&sheet->files, path);
            return ini_read_file(path, collect, sheet, err);
        }
    }
    if (seen)
        return error_say(err, ELOOP, "the theme '%s' is its own base, or over %d bases deep", name,
                         MAX_BASES);
    return error_say(err, ENOENT, "there is no theme '%s'; 'holdfast themes' lists them", name);
}

int theme_load(struct theme *theme, const char *name, enum color_depth depth, struct error *err)
{
    __attribute__((cleanup(sheet_clear))) struct sheet sheet = { .depth = depth };
    int result = sheet_read(&sheet, name, err);
    if (result < 0)
        return result;
    struct theme loaded;
    theme_init(&loaded, depth);
    /* Every line is checked, also those that this terminal has no use for. */
    for (size_t i = 0; i < sheet.count; i++) {
        const struct rule *rule = &sheet.rules[i];
        if (rule->section < SECTION_ROLES)
            continue;
        bool basic = rule->section == SECTION_ROLES_16;
        struct style style;
        result = parse_style(basic ? NULL : &sheet, rule->value, rule->place, &style, err);
        if (result < 0)
            return result;
        if (basic ? depth == DEPTH_16 : depth >= DEPTH_256)
            loaded.roles[role_find(rule->key)] = style;
    }
    *theme = loaded;
    return 0;
}
