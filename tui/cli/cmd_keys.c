#include <stdio.h>

#include "engine/base/mem.h"
#include "tui/cli/command.h"
#include "tui/screens/screen.h"

static void print_binding(const struct keymap *keymap, const struct key_table *table,
                          const struct binding *binding)
{
    AUTO_BUF struct buf keys = { 0 };
    keymap_describe(keymap, table, binding, &keys);
    const char *quote = strpbrk(buf_str(&keys), ";#'") ? "\"" : "";
    AUTO_FREE char *line =
        xasprintf("%s = %s%s%s", binding->name, quote, keys.len ? keys.data : "none", quote);
    printf("%-32s ; %s\n", line, binding->help);
}

static int run(const struct args *args, struct error *err)
{
    (void)args;
    __attribute__((cleanup(host_settings_clear))) struct host_settings settings = { 0 };
    int result = screen_read_settings(&settings, err);
    for (size_t i = 0; result == 0 && screen_key_tables[i]; i++) {
        const struct key_table *table = screen_key_tables[i];
        printf("%s[keys.%s]\n", i ? "\n" : "", table->section);
        for (size_t row = 0; row < table->count; row++)
            print_binding(&settings.keymap, table, &table->bindings[row]);
    }
    return result;
}

const struct command cmd_keys = {
    .name = "keys",
    .group = GROUP_OTHER,
    .usage = "",
    .summary = "Print every key binding",
    .details = "To rebind a key, copy its section and line to ~/.config/holdfast/workbench.ini.",
    .run = run,
};
