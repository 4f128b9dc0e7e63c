#include "engine/policy/flagged.h"

#include <ctype.h>
#include <strings.h>

#include "engine/base/mem.h"

static const char hook[] = "a git hook";
static const char git_settings[] = "git's configuration can run commands";
static const char shell[] = "runs when a shell enters the directory";
static const char editor[] = "an editor runs commands from it";
static const char agent[] = "an agent's settings can run commands";
static const char servers[] = "lists MCP servers, which agents start";
static const char policy[] = "Holdfast's own policy";

/* A rule names consecutive components, and covers whatever lies beneath them. */
static const struct rule {
    const char *first, *second;
    const char *why;
} rules[] = {
    { ".holdfast", NULL, policy },
    { ".holdfast.ini", NULL, policy },
    { ".envrc", NULL, shell },
    { ".mise.toml", NULL, shell },
    { "mise.toml", NULL, shell },
    { ".mise.local.toml", NULL, shell },
    { "mise.local.toml", NULL, shell },
    { ".bashrc", NULL, shell },
    { ".bash_profile", NULL, shell },
    { ".profile", NULL, shell },
    { ".zshrc", NULL, shell },
    { ".zshenv", NULL, shell },
    { ".zprofile", NULL, shell },
    { ".gitconfig", NULL, git_settings },
    { ".husky", NULL, hook },
    { ".githooks", NULL, hook },
    { ".pre-commit-config.yaml", NULL, hook },
    { "lefthook.yml", NULL, hook },
    { ".lefthook.yml", NULL, hook },
    { "lefthook-local.yml", NULL, hook },
    { ".vscode", "tasks.json", editor },
    { ".vscode", "launch.json", editor },
    { ".vscode", "settings.json", editor },
    { ".vscode", "mcp.json", servers },
    { ".zed", "tasks.json", editor },
    { ".zed", "settings.json", editor },
    { ".helix", "languages.toml", editor },
    { ".idea", "workspace.xml", editor },
    { ".idea", "runConfigurations", editor },
    { ".idea", "watcherTasks.xml", editor },
    { ".idea", "startup.xml", editor },
    { ".devcontainer", "devcontainer.json", editor },
    { ".devcontainer.json", NULL, editor },
    { ".dir-locals.el", NULL, editor },
    { ".exrc", NULL, editor },
    { ".nvim.lua", NULL, editor },
    { ".nvimrc", NULL, editor },
    { ".vimrc", NULL, editor },
    { ".mcp.json", NULL, servers },
    { ".cursor", "mcp.json", servers },
    { ".cursor", "hooks.json", agent },
    { ".claude", "settings.json", agent },
    { ".claude", "settings.local.json", agent },
    { ".claude", "hooks", agent },
    { ".claude", "commands", agent },
    { ".claude", "agents", agent },
    { ".claude", "skills", agent },
    { ".codex", NULL, agent },
    { ".gemini", NULL, agent },
    { ".opencode", NULL, agent },
    { "opencode.json", NULL, agent },
    { "opencode.jsonc", NULL, agent },
    { ".aider.conf.yml", NULL, agent },
};

static bool starts_with_component(const char *path, const char *name)
{
    size_t len = strlen(name);
    return strncasecmp(path, name, len) == 0 && (path[len] == '/' || path[len] == '\0');
}

static const char *next_component(const char *path)
{
    path = strchrnul(path, '/');
    return path + strspn(path, "/");
}

static const char *find_component(const char *path, const char *name)
{
    for (; *path; path = next_component(path))
        if (starts_with_component(path, name))
            return path;
    return NULL;
}

const char *flagged_outside_git(const char *path)
{
    for (; *path; path = next_component(path)) {
        int initial = tolower((unsigned char)*path);
        for (const struct rule *rule = rules; rule < rules + ARRAY_LEN(rules); rule++)
            if (initial == rule->first[0] && starts_with_component(path, rule->first) &&
                (!rule->second || starts_with_component(next_component(path), rule->second)))
                return rule->why;
    }
    return NULL;
}

static const char *flagged_in_git(const char *path)
{
    const char *git = find_component(path, ".git");
    if (!git)
        return NULL;
    const char *inside = next_component(git);
    if (find_component(inside, "refs") || find_component(inside, "logs"))
        return NULL;
    const char *hooks = find_component(inside, "hooks");
    if (hooks && *next_component(hooks) && !str_ends(path, ".sample"))
        return hook;
    if (find_component(inside, "config") || find_component(inside, "config.worktree") ||
        find_component(inside, "commondir"))
        return git_settings;
    return NULL;
}

const char *flagged_path(const char *path)
{
    const char *why = flagged_in_git(path);
    return why ? why : flagged_outside_git(path);
}

bool flagged_below(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (!strcasecmp(name, ".git") || (find_component(path, ".git") && !strcasecmp(name, "hooks")))
        return true;
    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        if (!strcasecmp(name, rules[i].first))
            return true;
    return false;
}

bool flagged_link(const char *path, const char *target)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    if (*target == '/' || find_component(target, ".git"))
        return true;
    bool descended = false;
    for (; *target; target = next_component(target)) {
        if (starts_with_component(target, "..")) {
            /* A name before it may be a link too, and then nothing says where ".." leads. */
            if (descended || depth-- == 0)
                return true;
        } else if (!starts_with_component(target, ".")) {
            descended = true;
        }
    }
    return false;
}
