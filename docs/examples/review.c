/* Runs a command on the current project, prints what it changed, and applies that. */
#include <holdfast.h>
#include <stdio.h>
#include <string.h>

static holdfast_verdict approve(void *data, const holdfast_request *request)
{
    (void)data;
    return strcmp(request->target, "example.test:443") == 0 ? HOLDFAST_ALLOW : HOLDFAST_DENY;
}

int main(int argc, const char **argv)
{
    holdfast_policy *policy = holdfast_policy_new();
    holdfast_session *session = NULL;
    holdfast_bytes patch = { 0 };
    holdfast_outcome outcome = { 0 };
    int code = 0;

    int failed =
        argc < 2 || holdfast_policy_set(policy, "timeout", "1m") ||
        holdfast_start(policy, argv + 1, &(holdfast_callbacks){ .approve = approve }, &session) ||
        holdfast_wait(session, -1, &code) || holdfast_diff(session, NULL, &patch) ||
        (code == 0 && holdfast_apply(session, NULL, 0, &outcome));
    if (failed)
        fprintf(stderr, "%s\n", argc < 2 ? "usage: review COMMAND..." : holdfast_last_error());
    else
        printf("%s%zu applied, %zu left staged\n", patch.data, outcome.done, outcome.left);

    holdfast_bytes_clear(&patch);
    holdfast_close(session);
    holdfast_policy_free(policy);
    return failed ? 1 : code;
}
