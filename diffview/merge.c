#include "diffview/merge.h"

#include "diffview/libgit2.h"

static git_merge_file_input merge_input(struct diff_text text)
{
    git_merge_file_input input = GIT_MERGE_FILE_INPUT_INIT;
    input.ptr = text.data ? text.data : "";
    input.size = text.len;
    return input;
}

int diff_merge(struct diff_text base, struct diff_text host, struct diff_text agent,
               struct buf *out, struct error *err)
{
    /* libgit2 would report success, with an empty result. */
    if (diff_is_binary(base) || diff_is_binary(host) || diff_is_binary(agent))
        return error_say(err, EINVAL, "a binary file cannot be merged");
    const struct libgit2 *git = libgit2_start(err);
    if (!git)
        return -EIO;
    git_merge_file_input inputs[] = { merge_input(base), merge_input(host), merge_input(agent) };
    git_merge_file_options options = GIT_MERGE_FILE_OPTIONS_INIT;
    options.our_label = "host";
    options.their_label = "agent";
    git_merge_file_result result = { 0 };
    if (git->merge_file(&result, &inputs[0], &inputs[1], &inputs[2], &options) < 0)
        return libgit2_error(err, "merge");
    if (result.len > 0)
        buf_add(out, result.ptr, result.len);
    int rc = result.automergeable ? MERGE_CLEAN : MERGE_CONFLICTED;
    git->merge_file_result_free(&result);
    return rc;
}
