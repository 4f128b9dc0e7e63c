#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tui/cli/command.h"
#include "tui/widgets/theme.h"

static int run(const struct args *args, struct error *err)
{
    (void)args;
    AUTO_STRV struct strv names = { 0 };
    int status = 0;
    theme_list(&names);
    for (size_t i = 0; i < names.count; i++) {
        struct theme theme;
        AUTO_FREE char *name = text_visible(names.items[i]);
        if (theme_load(&theme, names.items[i], DEPTH_RGB, err) == 0) {
            puts(name);
        } else {
            cli_say("%s", err->message);
            status = 1;
        }
    }
    return status;
}

const struct command cmd_themes = {
    .name = "themes",
    .group = GROUP_OTHER,
    .usage = "",
    .summary = "List and check the colour themes",
    .details = "Choose one with 'theme = NAME' in ~/.config/holdfast/workbench.ini, or with "
               "$HOLDFAST_THEME. Your own go in ~/.config/holdfast/themes/NAME.ini.",
    .run = run,
};
