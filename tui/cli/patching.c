#include "tui/cli/patching.h"

#include <sys/ioctl.h>

#include "engine/base/mem.h"

int patching_start(struct patching *patching, const struct args *args)
{
    const char *when = args_value(args, "color");
    int context = args_number(args, "unified", PATCH_DEFAULT_CONTEXT);
    if (context < 0)
        return EXIT_USAGE;
    if (when && !str_eq(when, "auto") && !str_eq(when, "always") && !str_eq(when, "never"))
        return args_usage(args, "--color takes auto, always or never, not '%s'", when);
    bool colour = str_eq(when, "always") || (!str_eq(when, "never") && cli_colour());
    *patching = (struct patching){
        .options = { colour                  ? PATCH_COLOUR
                     : isatty(STDOUT_FILENO) ? PATCH_VISIBLE
                                             : PATCH_EXACT,
                     (size_t)context },
        .out = { .flush = pager_write, .data = &patching->pager },
        .stat = args_has(args, "stat"),
    };
    pager_init(&patching->pager, !args_has(args, "no-pager"));
    return 0;
}

int patching_write_set(struct patching *patching, struct diff_set *set, struct error *err)
{
    if (!patching->stat)
        return patch_write_set(set, &patching->options, &patching->out, err);
    struct winsize size = { 0 };
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return patch_write_stat(set, patching->options.style, size.ws_col ? size.ws_col : 80,
                            &patching->out, err);
}

int patching_finish(struct patching *patching, int result)
{
    pager_finish(&patching->pager);
    buf_clear(&patching->out.text);
    return result == -EPIPE ? 0 : result;
}
