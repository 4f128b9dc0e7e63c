/* What the host shows on top of a view: a question, a menu, or the keys. While one is open it
 * gets all input. */
#pragma once

#include "tui/widgets/host.h"

struct dialog;

enum {
    DIALOG_OPEN = -2,
    DIALOG_DISMISSED = -1,
};

/* With no choices it only tells. */
struct dialog *dialog_new_menu(const char *title, const char *text, const struct choice *choices,
                               size_t count);
/* Choice 0 is yes. Only its own key gives it: Enter does not. */
struct dialog *dialog_new_question(const char *title, const char *text);
struct dialog *dialog_new_help(const struct keymap *keymap, const struct key_layer *layers,
                               size_t count);
void dialog_free(struct dialog *dialog);

void dialog_resize(struct dialog *dialog, int width, int height);
/* Returns the index chosen, DIALOG_DISMISSED or DIALOG_OPEN. */
int dialog_input(struct dialog *dialog, const struct input *input);
void dialog_draw(const struct dialog *dialog, struct canvas *canvas);
/* For the bottom row: keys and what they do, ended by NULL. */
const char *const *dialog_hints(const struct dialog *dialog);
