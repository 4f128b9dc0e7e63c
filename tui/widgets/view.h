/*
 * A view fills a rectangle: the whole screen but its bottom row, or the workbench's body. It draws
 * its own borders. Keys become actions, actions change the model, and drawing only reads it.
 * Nothing in a view waits on I/O: see host_work in host.h.
 *
 * The screen is redrawn after every action, mouse event, tick and callback from the host.
 * The host serves `?` and draws the key hints.
 */
#pragma once

#include "engine/base/loop.h"
#include "tui/widgets/canvas.h"
#include "tui/widgets/keymap.h"

struct host;
struct view;

/* A table whose keys work now, at once or after `prefix`. */
struct key_layer {
    const struct key_table *table;
    const struct view *view; /* asked what it offers; may be NULL */
    uint32_t prefix;
    bool unhinted; /* for help only */
};
#define KEY_LAYERS_MAX 6

/* Only `draw` and `destroy` are required. */
struct view_ops {
    const struct key_table *keys;
    void (*act)(struct view *view, int action);
    /* Whether the bottom row should hint at the action now. Without this, all are hinted at. */
    bool (*offers)(const struct view *view, int action);
    /* For a view that holds others: the tables for hints and help, nearest first, with
     * general_keys last. Returns how many. */
    size_t (*layers)(const struct view *view, struct key_layer layers[KEY_LAYERS_MAX]);
    /* Sees keys, pastes and focus changes before the table does. True: it was used. */
    bool (*input)(struct view *view, const struct input *input);
    void (*mouse)(struct view *view, const struct mouse *mouse);
    /* `width` and `height` have changed. Called before the first draw. */
    void (*resize)(struct view *view);
    void (*tick)(struct view *view);
    /* What the view shows may have changed on disk: the session's files or its log. */
    void (*refresh)(struct view *view);
    /* The last chance to change the model before a frame. */
    void (*prepare)(struct view *view);
    void (*draw)(const struct view *view, struct canvas *canvas);
    void (*destroy)(struct view *view);
};

/* The first member of every view. */
struct view {
    const struct view_ops *ops;
    struct host *host;
    int width, height;
    bool closed; /* by view_close */
    struct timer timer;
};

void view_init(struct view *view, const struct view_ops *ops, struct host *host);
/* Cancels and awaits its work (whose `done` still runs), drops its timer and dialogs, destroys. */
void view_free(struct view *view);

/* The user is done here: full-screen, the program ends; in the workbench, it goes back. */
void view_close(struct view *view);
/* Calls `tick` once, after the delay. Replaces the view's earlier timer; negative cancels it. */
void view_set_timer(struct view *view, int delay_ms);

/* For whoever holds a view. */
bool view_has_work(const struct view *view);
void view_prepare(struct view *view); /* may be NULL */
void view_resize(struct view *view, int width, int height);
bool view_input(struct view *view, const struct input *input); /* true: it was used */
