/* Gathers a policy from its layers. Each is first read as plain lines, since a later layer can
 * choose the project and the profile that earlier ones depend on. */
#include "engine/base/dirs.h"
#include "engine/base/git_layout.h"
#include "engine/base/ini.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/agent.h"
#include "engine/policy/follow.h"
#include "engine/policy/settings.h"
#include "engine/policy/trust.h"

enum {
    MAX_INCLUDED_FILES = 64
};

/* In rising precedence. */
enum rank {
    RANK_USER,
    RANK_PROFILE,
    RANK_PROJECT,
    RANK_CONFIG,
    RANK_FLAGS,
    RANK_COUNT
};

struct line {
    const struct setting *setting;
    enum rank rank;
    char *value; /* NULL for a switch */
    char *origin;
    char *base; /* NULL: the project */
};

struct reader {
    struct line *lines;
    size_t count;
    enum rank rank; /* of what is being read */
    size_t files;
};

static void reader_clear(struct reader *reader)
{
    for (size_t i = 0; i < reader->count; i++) {
        free(reader->lines[i].value);
        free(reader->lines[i].origin);
        free(reader->lines[i].base);
    }
    free(reader->lines);
}
#define AUTO_READER __attribute__((cleanup(reader_clear)))

static void add_line(struct reader *reader, const struct setting *setting, const char *value,
                     const char *origin, const char *base)
{
    *ARRAY_PUSH(reader->lines, reader->count) =
        (struct line){ setting, reader->rank, xstrdup(value), xstrdup(origin), xstrdup(base) };
}

static ini_entry_fn read_entry;

static int read_file(struct reader *reader, const char *path, struct error *err)
{
    if (++reader->files > MAX_INCLUDED_FILES)
        return error_say(err, ELOOP, "policy files include one another without end");
    struct error cause = { 0 };
    int result = ini_read_file(path, read_entry, reader, &cause);
    if (result == -ELOOP)
        return error_say(err, ELOOP, "'%s' includes itself, or more than %d files", path,
                         MAX_INCLUDED_FILES);
    return result < 0 ? error_say(err, -result, "%s", cause.message) : 0;
}

static bool is_profile_name(const char *name)
{
    return *name && *name != '.' && !strchr(name, '/') && strlen(name) < 200;
}

/* Reads the shipped profile, then the user's of the same name. Returns how many there were. */
static int read_profile(struct reader *reader, const char *name, struct error *err)
{
    AUTO_FREE char *shipped = dirs_data("profiles");
    AUTO_FREE char *config = dirs_config();
    AUTO_FREE char *own = path_join(config, "profiles");
    const char *dirs[] = { shipped, own };
    int found = 0;
    for (size_t i = 0; i < ARRAY_LEN(dirs) && is_profile_name(name); i++) {
        AUTO_FREE char *path = xasprintf("%s/%s.ini", dirs[i], name);
        if (access(path, F_OK) < 0)
            continue;
        int result = read_file(reader, path, err);
        if (result < 0)
            return result;
        const struct setting *command = NULL;
        if (!found++ && setting_for_key("", "command", &command, NULL) == 0)
            add_line(reader, command, name, path, NULL);
    }
    return found;
}

static int require_profile(struct reader *reader, const char *name, struct error *err)
{
    int found = read_profile(reader, name, err);
    if (found)
        return found;
    AUTO_FREE char *config = dirs_config();
    return error_say(
        err, EINVAL,
        "there is no profile '%s'; use claude, codex, gemini, opencode, shell or none, "
        "or write %s/profiles/%s.ini",
        name, config, name);
}

static int read_entry(void *context, const struct ini_entry *entry, struct error *err)
{
    struct reader *reader = context;
    const struct setting *setting = NULL;
    if (setting_for_key(entry->section, entry->key, &setting, err) < 0)
        return -EINVAL;
    bool in_profile = reader->rank == RANK_PROFILE;
    if (str_eq(setting->key, "project") && reader->rank != RANK_CONFIG)
        return error_say(err, EINVAL, "only a file given with --config can choose the project");
    if (str_eq(setting->key, "profile") && in_profile)
        return error_say(err, EINVAL, "a profile builds on another with 'extends' in [agent]");
    if (setting->kind == SETTING_EXTENDS && !in_profile)
        return error_say(err, EINVAL, "'extends' is for profiles; use 'profile' in [sandbox]");
    if (setting->kind == SETTING_INCLUDE && reader->rank == RANK_PROJECT)
        return error_say(err, EINVAL,
                         "a project's policy is trusted as one file; it includes none");

    AUTO_FREE char *dir = path_parent(entry->file);
    if (setting->kind == SETTING_EXTENDS)
        return require_profile(reader, entry->value, err);
    if (setting->kind == SETTING_INCLUDE) {
        AUTO_FREE char *path = setting_path(dir, entry->value);
        return read_file(reader, path, err);
    }
    AUTO_FREE char *origin = xasprintf("%s:%d", entry->file, entry->line);
    add_line(reader, setting, entry->value, origin, reader->rank == RANK_CONFIG ? dir : NULL);
    return 0;
}

static int read_flags(struct reader *reader, const struct policy_flag *flags, size_t count,
                      const char *cwd, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const struct setting *setting = policy_setting_for_flag(flags[i].name);
        if (!setting)
            return error_say(err, EINVAL, "unknown option '--%s'", flags[i].name);
        if (setting->kind == SETTING_INCLUDE) {
            AUTO_FREE char *path = setting_path(cwd, flags[i].value ? flags[i].value : "");
            reader->rank = RANK_CONFIG;
            if (read_file(reader, path, err) < 0)
                return -EINVAL;
        } else {
            AUTO_FREE char *origin = xasprintf("--%s", flags[i].name);
            reader->rank = RANK_FLAGS;
            add_line(reader, setting, flags[i].value, origin, cwd);
        }
    }
    return 0;
}

/* The line that wins for a key, or NULL. */
static const struct line *find_line(const struct reader *reader, const char *key)
{
    const struct line *best = NULL;
    for (size_t i = 0; i < reader->count; i++)
        if (str_eq(reader->lines[i].setting->key, key) &&
            (!best || reader->lines[i].rank >= best->rank))
            best = &reader->lines[i];
    return best;
}

static int apply_line(struct policy *policy, const struct line *line, struct error *err)
{
    struct source source = { .origin = line->origin,
                             .base = line->base ? line->base : policy->project,
                             .is_file = line->rank != RANK_FLAGS,
                             .shared = line->rank <= RANK_PROFILE };
    return setting_add(policy, line->setting, line->value, &source, err);
}

static int apply_default(struct policy *policy, const char *flag, const char *value,
                         struct error *err)
{
    return setting_apply(policy, policy_setting_for_flag(flag), value, NULL, "default", err);
}

static int choose_project(struct policy *policy, const struct reader *reader, const char *cwd,
                          struct error *err)
{
    AUTO_FREE char *home = follow_home();
    const struct line *line = find_line(reader, "project");
    int result = line ? apply_line(policy, line, err) : 0;
    if (result == 0 && !policy->project) {
        /* A home directory kept in git does not make one project of everything in it. */
        struct git_layout git = { 0 };
        bool in_git = git_layout_find(cwd, &git, NULL) > 0 && !path_within(git.work_tree, home);
        result = apply_default(policy, "project", in_git ? git.work_tree : cwd, err);
        git_layout_clear(&git);
    }
    if (result < 0 || !path_within(policy->project, home))
        return result;
    return error_say(err, EINVAL,
                     "'%s' cannot be the project: it %s your home directory\n"
                     "  Change into a project's directory, or name one with --project.",
                     policy->project, str_eq(policy->project, home) ? "is" : "holds");
}

static int read_project_file(struct policy *policy, struct reader *reader, struct error *err)
{
    AUTO_FREE char *path = path_join(policy->project, POLICY_PROJECT_FILE);
    AUTO_BUF struct buf text = { 0 };
    struct error cause = { 0 };
    int state = trust_check(policy->project, &text, &cause);
    reader->rank = RANK_PROJECT;
    if (state == TRUST_GIVEN)
        return ini_read_text(path, buf_str(&text), text.len, read_entry, reader, err);
    if (state < 0)
        strv_add_owned(&policy->notices, xasprintf("%s is ignored: %s", path, cause.message));
    else if (state != TRUST_NO_FILE)
        strv_add_owned(&policy->notices,
                       xasprintf("%s is ignored: %s. Read and accept it with `holdfast trust`.",
                                 path,
                                 state == TRUST_NEVER ? "you have not trusted it"
                                                      : "it changed after you trusted it"));
    return 0;
}

static int choose_profile(struct policy *policy, struct reader *reader, struct error *err)
{
    static const char *const shells[] = { "sh", "bash", "dash", "zsh", "fish", "ksh" };
    const struct line *line = find_line(reader, "profile");
    reader->rank = RANK_PROFILE;
    if (line && apply_line(policy, line, err) < 0)
        return -EINVAL;
    if (policy->profile)
        return str_eq(policy->profile, "none") ? 0 : require_profile(reader, policy->profile, err);
    if (!policy->command.count)
        return 0;
    const char *name = path_name(policy->command.items[0]);
    int found = read_profile(reader, name, err);
    for (size_t i = 0; !found && i < ARRAY_LEN(shells); i++)
        if (str_eq(name, shells[i]))
            found = read_profile(reader, name = "shell", err);
    return found <= 0 ? found : apply_default(policy, "profile", name, err);
}

static int apply_lines(struct policy *policy, const struct reader *reader, struct error *err)
{
    for (enum rank rank = RANK_USER; rank < RANK_COUNT; rank++) {
        for (size_t i = 0; i < reader->count; i++) {
            const struct line *line = &reader->lines[i];
            bool done =
                str_eq(line->setting->key, "project") || str_eq(line->setting->key, "profile");
            if (line->rank == rank && !done && apply_line(policy, line, err) < 0)
                return -EINVAL;
        }
    }
    return 0;
}

int policy_resolve(struct policy *policy, const struct policy_flag *flags, size_t flag_count,
                   char *const *command, const char *cwd, struct error *err)
{
    policy_clear(policy);
    strv_add_all(&policy->command, command);
    AUTO_FREE char *here = cwd ? realpath(cwd, NULL) : getcwd(NULL, 0);
    if (!here)
        return error_set(err, errno, "cannot find the current directory");
    AUTO_FREE char *config = dirs_config();
    AUTO_FREE char *user_file = path_join(config, POLICY_USER_FILE);

    AUTO_READER struct reader reader = { .rank = RANK_USER };
    if ((access(user_file, F_OK) == 0 && read_file(&reader, user_file, err) < 0) ||
        read_flags(&reader, flags, flag_count, here, err) < 0 ||
        choose_project(policy, &reader, here, err) < 0 ||
        read_project_file(policy, &reader, err) < 0 || choose_profile(policy, &reader, err) < 0 ||
        apply_lines(policy, &reader, err) < 0)
        return -EINVAL;
    const char *start = path_within(policy->project, here) ? here : policy->project;
    if ((!policy->work_dir && apply_default(policy, "work-dir", start, err) < 0) ||
        policy_settle(policy, err) < 0)
        return -EINVAL;
    agent_note_changes(policy, &policy->notices);
    return 0;
}

int policy_check_project_text(const char *project, const struct buf *text, struct error *err)
{
    AUTO_FREE char *path = path_join(project, POLICY_PROJECT_FILE);
    AUTO_READER struct reader reader = { .rank = RANK_PROJECT };
    AUTO_POLICY struct policy policy = { .project = xstrdup(project) };
    int result = ini_read_text(path, buf_str(text), text->len, read_entry, &reader, err);
    return result < 0 ? result : apply_lines(&policy, &reader, err);
}

int policy_find_project(const char *given, char **project, struct error *err)
{
    AUTO_READER struct reader reader = { 0 };
    AUTO_POLICY struct policy policy = { 0 };
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return error_set(err, errno, "cannot find the current directory");
    struct policy_flag flag = { "project", given };
    if (read_flags(&reader, &flag, given ? 1 : 0, here, err) < 0 ||
        choose_project(&policy, &reader, here, err) < 0)
        return -EINVAL;
    *project = take_ptr(&policy.project);
    return 0;
}
