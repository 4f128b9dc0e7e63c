/*
 * The panel for whatever waits for the user, in any session: approvals, the agent's wish to set the
 * clipboard, and offers to publish a port. It never has the keyboard: its keys follow the prefix.
 */
#pragma once

#include "sessions/api/attach.h"
#include "tui/screens/workbench/roster.h"
#include "tui/widgets/view.h"

extern const struct key_table prompt_keys;

enum prompt_kind {
    PROMPT_APPROVAL,
    PROMPT_CLIPBOARD,
    PROMPT_OFFER,
};

struct prompt {
    enum prompt_kind kind;
    struct entry *entry;
    int64_t id; /* a request's id, a digest of the clipboard's text, or a port */
};

/* Starts zeroed, with `owner` and `publish` set. */
struct prompts {
    struct view *owner;
    void (*publish)(struct view *owner, struct entry *entry, uint16_t port);
    uint32_t prefix;

    struct prompt *items; /* the most pressing kind first */
    size_t count, current;
    struct attachment *attachment;
    bool answered;      /* the user has dealt with the current one */
    int64_t swapped_ms; /* when another took its place without their doing */
};

/* Call after any change to the roster or the attachment. `attached` and `attachment` may be NULL.
 */
void prompts_update(struct prompts *prompts, const struct roster *roster, struct entry *attached,
                    struct attachment *attachment);
void prompts_clear(struct prompts *prompts);

void prompts_act(struct prompts *prompts, int action);
/* A click at a place in a panel of this width. */
void prompts_click(struct prompts *prompts, int width, int x, int y);

/* The rows that the panel needs, borders included; 0 when nothing waits. */
int prompts_height(const struct prompts *prompts, int width);
/* `armed`: the prefix has been pressed. */
void prompts_draw(const struct prompts *prompts, struct canvas *canvas, bool armed);
