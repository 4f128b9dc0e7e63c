/* Private to engine/policy: the parts of view_build, in the order in which they add to the plan.
 * Of two mounts at one place the later wins, so the user's grants come after all that is implied,
 * and what is hidden comes last. */
#pragma once

#include "engine/base/git_layout.h"
#include "engine/policy/view.h"

/* Host paths here are resolved. */
struct view {
    const struct policy *policy;
    struct plan *plan;
    char *home;       /* the real one, and the place of the private one */
    int real_home_fd; /* -1 if there is none */
    int home_fd;      /* the private one; -1 when nothing is to be written */
    char *state, *config;
    struct git_layout git;
    struct strv masked; /* the .env files to hide */
};

void view_add_environment(struct view *view);
void view_add_system(struct view *view);
void view_add_tools(struct view *view);
void view_find_masked(struct view *view);
int view_add_settings(struct view *view, struct error *err);
int view_make_room(struct view *view, struct error *err);
void view_hide(struct view *view);

/* Whether view_add_settings may have written this file of the private home. */
bool view_wrote(const char *name);

/* Whether a resolved path is, or lies in, one of the known secrets. */
bool view_is_secret(const char *path);

/* Recreates host links inside, so that a path works as the user spells it. */
void view_add_links(struct view *view, const struct strv *links);

/* Shows each entry of `source` read-only under `target`, unless the plan has that name. */
void view_add_entries(struct view *view, const char *source, const char *target);

/* The innermost mount at or above `target` among the first `count`, which need not be sorted. */
struct mount_step *view_cover(const struct view *view, size_t count, const char *target);

static inline bool view_shows_host(const struct mount_step *step)
{
    return step && step->kind <= MOUNT_ASK && !step->private;
}
