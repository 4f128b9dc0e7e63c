/* Code guests. */
#include "engine/base/mem.h"
#include "sessions/api/guest_start.h"
#include "sessions/library/internal.h"

struct holdfast_guest {
    pthread_mutex_t lock; /* for `guest` */
    struct guest *guest;
    holdfast_tool *tools;
    holdfast_callbacks callbacks;
    struct pump pump;
    pthread_mutex_t id_lock;
    char session_id[SESSION_ID_LENGTH + 1];
};

static int call_tool(void *data, const char *arguments, struct buf *result, struct error *err)
{
    const holdfast_tool *tool = data;
    AUTO_FREE char *text = NULL;
    holdfast_status status = tool->call(tool->data, arguments, &text);
    if (status != HOLDFAST_OK)
        return error_say(err, status == HOLDFAST_PERMISSION ? EACCES : EIO, "%s",
                         text ? text : holdfast_status_name(status));
    buf_add_str(result, text ? text : "null");
    return 0;
}

/* A guest gets a new session when its sandbox had to be started again. */
static int follow_session(holdfast_guest *handle, struct error *err)
{
    const struct session *session = guest_session(handle->guest);
    if (!session || str_eq(session->id, handle->session_id))
        return 0;
    pump_clear(&handle->pump);
    pump_init(&handle->pump, &handle->callbacks);
    HOLD(&handle->id_lock);
    memcpy(handle->session_id, session->id, sizeof handle->session_id);
    if (!handle->callbacks.approve)
        return 0;
    int result = session_open_id(&handle->pump.launched.session, &session->store, session->id, err);
    return result < 0 ? result : pump_start(&handle->pump, err);
}

holdfast_status holdfast_guest_start(const holdfast_guest_options *options, holdfast_guest **guest)
{
    struct error err;
    int language = guest_language_parse(options->language ? options->language : "python", &err);
    *guest = NULL;
    if (language < 0)
        return library_status(language, &err);
    holdfast_guest *handle = xcalloc(1, sizeof *handle);
    pthread_mutex_init(&handle->lock, NULL);
    pthread_mutex_init(&handle->id_lock, NULL);
    pump_init(&handle->pump, NULL);
    handle->callbacks = options->callbacks;
    handle->tools = xcalloc(options->tool_count + 1, sizeof *handle->tools);
    AUTO_FREE struct guest_tool *tools = xcalloc(options->tool_count + 1, sizeof *tools);
    for (size_t i = 0; i < options->tool_count; i++) {
        handle->tools[i] = options->tools[i];
        tools[i] = (struct guest_tool){ options->tools[i].name, call_tool, &handle->tools[i],
                                        .needs_approval = options->tools[i].needs_approval };
    }
    AUTO_OPTIONS struct options given = options_of(options->policy);
    struct guest_options wanted = {
        .language = (enum guest_language)language,
        .input_dir = options->input_dir,
        .output_dir = options->output_dir,
        .tools = tools,
        .tool_count = options->tool_count,
        .flags = given.flags,
        .flag_count = given.count,
        .stack_bytes = options->stack_bytes,
        .output_bytes = options->output_bytes,
        .foreground = !options->callbacks.approve,
        .output = options->callbacks.output,
        .data = options->callbacks.data,
    };
    int result = guest_start(&handle->guest, &wanted, &err);
    if (result == 0 && (result = follow_session(handle, &err)) == 0)
        *guest = handle;
    else
        holdfast_guest_close(handle);
    return library_status(result, &err);
}

void holdfast_guest_close(holdfast_guest *guest)
{
    if (!guest)
        return;
    pump_clear(&guest->pump);
    guest_free(guest->guest);
    pthread_mutex_destroy(&guest->lock);
    pthread_mutex_destroy(&guest->id_lock);
    free(guest->tools);
    free(guest);
}

void holdfast_result_clear(holdfast_result *result)
{
    holdfast_bytes_clear(&result->out);
    holdfast_bytes_clear(&result->err);
}

holdfast_status holdfast_guest_run(holdfast_guest *guest, const char *code, holdfast_result *result)
{
    struct error err;
    AUTO_GUEST_RESULT struct guest_result ran = { 0 };
    HOLD(&guest->lock);
    int outcome = guest_run(guest->guest, code, strlen(code), &ran, &err);
    *result = (holdfast_result){ library_bytes(&ran.out), library_bytes(&ran.err), ran.exit_code };
    return library_status(outcome, &err);
}

void holdfast_guest_cancel(holdfast_guest *guest)
{
    guest_cancel(guest->guest);
}

holdfast_status holdfast_guest_answer(holdfast_guest *guest, int64_t request_id,
                                      holdfast_verdict verdict)
{
    struct error err;
    AUTO_SESSION struct session *session = NULL;
    HOLD(&guest->id_lock);
    int result = session_open(&session, guest->session_id, &err);
    return result < 0 ? library_status(result, &err) : pump_answer(session, request_id, verdict);
}

holdfast_status holdfast_guest_snapshot(holdfast_guest *guest, int *snapshot)
{
    struct error err;
    HOLD(&guest->lock);
    *snapshot = guest_snapshot(guest->guest, &err);
    return library_status(*snapshot, &err);
}

holdfast_status holdfast_guest_restore(holdfast_guest *guest, int snapshot)
{
    struct error err;
    HOLD(&guest->lock);
    int result = guest_restore(guest->guest, snapshot, &err);
    return library_status(result < 0 ? result : follow_session(guest, &err), &err);
}

void holdfast_guest_drop_snapshot(holdfast_guest *guest, int snapshot)
{
    HOLD(&guest->lock);
    guest_drop_snapshot(guest->guest, snapshot);
}

holdfast_status
holdfast_guest_list_output(holdfast_guest *guest,
                           void (*visit)(void *data, const char *path, uint64_t size), void *data)
{
    struct error err;
    AUTO_GUEST_FILES struct guest_files files = { 0 };
    pthread_mutex_lock(&guest->lock);
    int result = guest_list_output(guest->guest, &files, &err);
    pthread_mutex_unlock(&guest->lock); /* `visit` may well read them */
    for (size_t i = 0; i < files.count; i++)
        visit(data, files.items[i].path, files.items[i].size);
    return library_status(result, &err);
}

holdfast_status holdfast_guest_read_output(holdfast_guest *guest, const char *path, size_t max_size,
                                           holdfast_bytes *out)
{
    struct error err;
    AUTO_BUF struct buf bytes = { 0 };
    HOLD(&guest->lock);
    int result = guest_read_output(guest->guest, path, &bytes, max_size, &err);
    *out = result < 0 ? (holdfast_bytes){ 0 } : library_bytes(&bytes);
    return library_status(result, &err);
}
