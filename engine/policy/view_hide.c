/* What stays hidden under any grant that does not name it: known secrets, the project's .env files
 * and Holdfast's own directories. A path is hidden wherever a mount would show it. */
#include <strings.h>

#include "engine/base/git_index.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/follow.h"
#include "engine/policy/view_parts.h"

/* Relative to the home directory, or absolute. */
/* clang-format off */
static const char *const secrets[] = {
    /* Keys and logins. */
    ".ssh", ".gnupg", ".netrc", ".pgpass", ".my.cnf", ".password-store", ".pki", ".vault-token",
    ".local/share/keyrings", ".local/share/kwalletd", ".config/op", ".config/sops", ".Xauthority",
    ".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli", ".env",
    /* Clouds. */
    ".aws", ".azure", ".config/gcloud", ".kube", ".docker/config.json", ".config/rclone",
    ".config/containers/auth.json", ".terraform.d/credentials.tfrc.json", ".s3cfg",
    /* Package registries. */
    ".npmrc", ".yarnrc.yml", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml",
    ".gem/credentials", ".m2/settings.xml", ".gradle/gradle.properties", ".config/pnpm/rc",
    ".local/share/uv/credentials", ".cache/huggingface/token",
    /* Agents. */
    ".claude", ".claude.json", ".codex", ".gemini", ".config/opencode", ".local/share/opencode",
    ".config/github-copilot",
    /* Browsers, mail and what was typed. */
    ".mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium",
    ".config/BraveSoftware", ".bash_history", ".zsh_history", ".local/share/fish/fish_history",
    /* Readable when Holdfast is started by root. */
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private",
    "/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key",
};
/* clang-format on */

/* Caches and toolchains whose home a variable has moved keep their login beside them. */
static const struct {
    const char *variable, *path;
} moved_secrets[] = {
    { "CARGO_HOME", "credentials" },
    { "CARGO_HOME", "credentials.toml" },
    { "CLAUDE_CONFIG_DIR", "" },
    { "CODEX_HOME", "" },
    { "GNUPGHOME", "" },
    { "XDG_CONFIG_HOME", "gh" },
    { "XDG_CONFIG_HOME", "gcloud" },
    { "XDG_DATA_HOME", "keyrings" },
};

static bool is_env_file(const char *name)
{
    static const char *const examples[] = { "example", "sample", "template", "dist", "defaults" };
    if (!str_eq(name, ".env") && !str_starts(name, ".env."))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        const char *word = strcasestr(name, examples[i]);
        if (word && word[-1] == '.' && strchr(".s", word[strlen(examples[i])]))
            return false;
    }
    return true;
}

static void find_env_files(struct view *view, const char *root, struct gitindex *index)
{
    AUTO_DIR DIR *dir = opendir(root);
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        if (!is_env_file(entry->d_name))
            continue;
        /* Of a link it is the target that holds the secret. A directory is a virtualenv. */
        AUTO_FREE char *spelled = path_join(root, entry->d_name);
        AUTO_FREE char *path = follow_path(spelled, NULL);
        struct stat st;
        if (stat(path, &st) < 0 || S_ISDIR(st.st_mode) || !path_within(root, path))
            continue;
        if (view->git.git_dir && !index->data)
            gitindex_open(index, &view->git, NULL);
        if (!view->git.git_dir || !gitindex_tracks(index, path_below(view->git.work_tree, path)))
            strv_add(&view->masked, path);
    }
}

void view_find_masked(struct view *view)
{
    AUTO_GITINDEX struct gitindex index = { 0 };
    find_env_files(view, view->policy->project, &index);
    if (view->git.work_tree && !str_eq(view->git.work_tree, view->policy->project))
        find_env_files(view, view->git.work_tree, &index);
}

/* `count` is the number of mounts before the first hidden path. */
static void hide(struct view *view, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++) {
        const struct mount_step *step = &view->plan->mounts[i];
        const char *below = view_shows_host(step) ? path_below(step->source, path) : NULL;
        if (!below)
            continue;
        AUTO_FREE char *target = path_join(step->target, below);
        /* A missing name can be masked only by an overlay or the gateway. */
        struct stat st;
        if (view_cover(view, count, target) == step &&
            (step->kind > MOUNT_RW || lstat(path, &st) == 0))
            plan_mount(view->plan, MOUNT_HIDE, target, NULL);
    }
}

static void hide_unless_granted(struct view *view, size_t count, const char *spelled)
{
    const struct policy *policy = view->policy;
    AUTO_FREE char *path = follow_path(spelled, NULL);
    bool granted = str_eq(path, policy->project);
    for (size_t i = 0; i < policy->grant_count; i++)
        granted |= str_eq(policy->grants[i].path, path);
    for (size_t i = 0; i < policy->bind_count; i++)
        granted |= str_eq(policy->binds[i].source, path);
    if (!granted)
        hide(view, count, path);
}

static void hide_secrets(struct view *view, size_t count)
{
    for (size_t i = 0; i < ARRAY_LEN(secrets); i++) {
        if (faccessat(view->real_home_fd, secrets[i], R_OK, 0) < 0)
            continue;
        AUTO_FREE char *path = path_absolute(view->home, secrets[i]);
        hide_unless_granted(view, count, path);
    }
    for (size_t i = 0; i < ARRAY_LEN(moved_secrets); i++) {
        const char *dir = getenv(moved_secrets[i].variable);
        AUTO_FREE char *path = dir && *dir == '/' ? path_join(dir, moved_secrets[i].path) : NULL;
        if (path && access(path, R_OK) == 0)
            hide_unless_granted(view, count, path);
    }
}

bool view_is_secret(const char *path)
{
    AUTO_FREE char *home = follow_home();
    for (size_t i = 0; i < ARRAY_LEN(secrets); i++) {
        AUTO_FREE char *spelled = path_absolute(home, secrets[i]);
        AUTO_FREE char *secret = follow_path(spelled, NULL);
        if (path_within(secret, path))
            return true;
    }
    return is_env_file(path_name(path));
}

void view_hide(struct view *view)
{
    size_t count = view->plan->mount_count;
    hide_secrets(view, count);
    for (size_t i = 0; i < view->masked.count; i++)
        hide_unless_granted(view, count, view->masked.items[i]);
    for (size_t i = 0; i < view->policy->grant_count; i++)
        if (view->policy->grants[i].access == GRANT_HIDE)
            hide(view, count, view->policy->grants[i].path);

    /* If the agent could create our configuration, it would write its own next policy. */
    for (size_t i = 0; i < count && view->home_fd >= 0; i++) {
        const struct mount_step *step = &view->plan->mounts[i];
        if (step->kind == MOUNT_RW && !step->private && path_within(step->source, view->config)) {
            AUTO_FD int root = open(step->source, O_PATH | O_DIRECTORY | O_CLOEXEC);
            drop_fd(&(int){ tree_make_dirs(root, path_below(step->source, view->config), 0700) });
        }
    }
    hide(view, count, view->state);
    hide(view, count, view->config);
}
