/* holdfast trust: accept the project's policy file as it now stands. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/policy/policy.h"
#include "engine/policy/trust.h"
#include "tui/cli/command.h"

static void print_file(const char *path, const struct buf *text)
{
    AUTO_FREE char *name = text_visible(path);
    printf("%s:\n", name);
    /* Lines end as the reader ends them, so none can hide behind a carriage return. */
    for (const char *at = buf_str(text); *(at += strspn(at, "\r\n")); at += strcspn(at, "\r\n")) {
        AUTO_BUF struct buf line = { 0 };
        text_add_visible(&line, at, strcspn(at, "\r\n"), "\t");
        printf("  | %s\n", buf_str(&line));
    }
}

static bool is_confirmed(const struct args *args)
{
    if (args_has(args, "yes"))
        return true;
    if (!isatty(STDIN_FILENO)) {
        cli_say("nothing was trusted: there is no terminal to ask on; add --yes to accept this");
        return false;
    }
    char answer[16] = "";
    printf("It can grant your files and the network, and run an approver. Trust it? [y/N] ");
    fflush(stdout);
    return fgets(answer, sizeof answer, stdin) && (*answer == 'y' || *answer == 'Y');
}

static int run(const struct args *args, struct error *err)
{
    AUTO_STORE struct store store = STORE_INIT;
    AUTO_FREE char *project = NULL;
    if (policy_find_project(args_value(args, "project"), &project, err) < 0 ||
        store_open(&store, err) < 0)
        return -EINVAL;
    AUTO_FREE char *path = path_join(project, POLICY_PROJECT_FILE);
    if (args_has(args, "revoke")) {
        if (trust_record(store.fd, project, NULL, err) < 0)
            return -EIO;
        cli_say("%s is not trusted now", path);
        return 0;
    }

    AUTO_BUF struct buf text = { 0 };
    int state = trust_check(project, &text, err);
    if (state == TRUST_NO_FILE)
        return error_say(err, ENOENT, "there is no %s to trust", path);
    if (state < 0 || policy_check_project_text(project, &text, err) < 0)
        return -EINVAL;
    print_file(path, &text);
    if (state != TRUST_GIVEN && !is_confirmed(args))
        return EXIT_FAILURE;
    if (trust_record(store.fd, project, &text, err) < 0)
        return -EIO;
    puts("Trusted, until it changes.");
    return 0;
}

static const struct flag flags[] = {
    { "project", "DIR", "The project (default: this git work tree)", 0 },
    { "yes", NULL, "Trust it without asking", 'y' },
    { "revoke", NULL, "Stop trusting it", 0 },
    { 0 },
};

const struct command cmd_trust = {
    .name = "trust",
    .group = GROUP_OTHER,
    .usage = "[--yes | --revoke]",
    .summary = "Read and accept the project's policy file",
    .details = "Anyone can write a project's " POLICY_PROJECT_FILE ", so it takes effect only\n"
               "while it has the exact content that you trusted.",
    .flags = flags,
    .run = run,
};
