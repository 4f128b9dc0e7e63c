/* libholdfast, through its public header alone, in a host with threads. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "sessions/library/holdfast.h"
#include "tests/support/fixture.h"

#define OK(call) expect((call), HOLDFAST_OK)

static void expect(holdfast_status status, holdfast_status wanted)
{
    if (status != wanted)
        fail_msg("%s, not %s: %s", holdfast_status_name(status), holdfast_status_name(wanted),
                 holdfast_last_error());
}

static holdfast_session *start(const struct fixture *fx, const char *script, const char *option,
                               const char *value, const holdfast_callbacks *callbacks)
{
    holdfast_policy *policy = holdfast_policy_new();
    holdfast_session *session = NULL;
    OK(holdfast_policy_set(policy, "project", fx->root));
    if (option)
        OK(holdfast_policy_set(policy, option, value));
    OK(holdfast_start(policy, (const char *[]){ "sh", "-c", script, NULL }, callbacks, &session));
    holdfast_policy_free(policy);
    return session;
}

static int code_of(holdfast_session *session)
{
    int code = -1;
    OK(holdfast_wait(session, -1, &code));
    return code;
}

static void assert_output(holdfast_session *session, int stream, const char *expected)
{
    holdfast_bytes bytes;
    OK(holdfast_take_output(session, stream, &bytes));
    assert_string_equal(bytes.data, expected);
    holdfast_bytes_clear(&bytes);
}

static void a_command_is_fed_captured_reviewed_and_undone(void **state)
{
    struct fixture *fx = *state;
    OK(holdfast_check_support());
    holdfast_session *session =
        start(fx, "tee a; echo b >b; echo oops >&2; exit 3", NULL, NULL, NULL);
    OK(holdfast_write_input(session, "in\n", 3));
    OK(holdfast_write_input(session, NULL, 0));
    assert_int_equal(code_of(session), 3);
    assert_output(session, 1, "in\n");
    assert_output(session, 2, "oops\n");
    expect(holdfast_write_input(session, "x", 1), HOLDFAST_BROKEN);

    holdfast_changes changes;
    holdfast_metrics metrics;
    holdfast_outcome outcome;
    OK(holdfast_list_changes(session, &changes));
    assert_true(changes.count == 2 && str_eq(changes.items[0].path, "a") &&
                str_eq(changes.items[0].kind, "added"));
    holdfast_changes_clear(&changes);
    OK(holdfast_read_metrics(session, &metrics));
    assert_true(metrics.peak_memory_bytes > 0 && metrics.staged_bytes > 0);
    expect(holdfast_remove(session, false), HOLDFAST_BUSY);
    OK(holdfast_checkpoint(session, "both"));
    OK(holdfast_discard(session, (const char *[]){ "b", NULL }, NULL));
    OK(holdfast_restore(session, "both"));
    OK(holdfast_apply(session, NULL, 0, &outcome));
    assert_true(outcome.done == 2 && !outcome.left && str_eq(fixture_read(fx, "a"), "in\n"));
    OK(holdfast_undo(session, NULL));
    assert_null(fixture_read(fx, "a"));
    holdfast_close(session);
}

static void failures_are_typed(void **state)
{
    holdfast_policy *policy = holdfast_policy_new();
    holdfast_session *session = NULL;
    int code = 0;
    OK(holdfast_policy_set(policy, "project", ((struct fixture *)*state)->root));
    expect(holdfast_start(policy, (const char *[]){ "no-such-program", NULL }, NULL, &session),
           HOLDFAST_NOT_FOUND);
    expect(holdfast_policy_set(policy, "memroy", "1G"), HOLDFAST_INVALID);
    OK(holdfast_policy_validate(policy));
    OK(holdfast_policy_set(policy, "memory", "lots"));
    expect(holdfast_policy_validate(policy), HOLDFAST_INVALID);
    assert_non_null(strstr(holdfast_last_error(), "lots"));
    holdfast_policy_free(policy);

    session = start(*state, "sleep 60", "timeout", "50ms", NULL);
    expect(holdfast_wait(session, -1, &code), HOLDFAST_TIMEOUT);
    assert_int_equal(code, 124);
    holdfast_close(session);
    session = start(*state, "sleep 60", NULL, NULL, NULL);
    expect(holdfast_wait(session, 1, &code), HOLDFAST_TIMEOUT);
    OK(holdfast_cancel(session));
    assert_int_equal(code_of(session), 137);
    holdfast_close(session);
}

struct desk {
    sem_t asked;
    int64_t id;
};

static holdfast_verdict by_name(void *data, const holdfast_request *request)
{
    struct desk *desk = data;
    if (!str_ends(request->target, "later"))
        return str_ends(request->target, "yes") ? HOLDFAST_ALLOW : HOLDFAST_DENY;
    desk->id = request->id;
    sem_post(&desk->asked);
    return HOLDFAST_LATER;
}

static void requests_are_answered_at_once_or_later(void **state)
{
    struct fixture *fx = *state;
    struct desk desk = { 0 };
    if (access("/dev/fuse", W_OK) < 0) {
        print_message("/dev/fuse cannot be opened\n");
        skip();
    }
    sem_init(&desk.asked, 0, 0);
    holdfast_session *session = start(fx, "echo >yes; echo >no; echo >later", "mode", "ask",
                                      &(holdfast_callbacks){ .approve = by_name, .data = &desk });
    sem_wait(&desk.asked);
    assert_null(fixture_read(fx, "later"));
    OK(holdfast_answer(session, desk.id, HOLDFAST_ALLOW));
    assert_int_equal(code_of(session), 0);
    assert_true(fixture_read(fx, "yes") && !fixture_read(fx, "no") && fixture_read(fx, "later"));
    holdfast_close(session);
}

struct crowd {
    holdfast_session *shared;
    holdfast_guest *guest;
};

/* Returns NULL if all went well, since cmocka's checks belong to the main thread. */
static void *jostle(void *data)
{
    struct crowd *crowd = data;
    bool failed = false;
    for (int i = 0; i < 5 && !failed; i++) {
        holdfast_session *job = NULL;
        holdfast_bytes patch = { 0 };
        holdfast_result result = { 0 };
        int code = 0;
        failed = holdfast_resume(holdfast_id(crowd->shared),
                                 (const char *[]){ "mktemp", "-p", ".", NULL }, NULL, &job) ||
                 holdfast_wait(job, -1, &code) || code ||
                 holdfast_diff(crowd->shared, NULL, &patch) ||
                 holdfast_guest_run(crowd->guest, "count += 1", &result);
        if (failed)
            fprintf(stderr, "%s\n", holdfast_last_error());
        holdfast_result_clear(&result);
        holdfast_bytes_clear(&patch);
        holdfast_close(job);
    }
    return failed ? data : NULL;
}

static void run_code(holdfast_guest *guest, const char *code, const char *expected)
{
    holdfast_result result;
    OK(holdfast_guest_run(guest, code, &result));
    assert_string_equal(result.err.data, "");
    assert_string_equal(result.out.data, expected);
    holdfast_result_clear(&result);
}

static void threads_share_handles_and_signals_stay_the_hosts(void **state)
{
    struct sigaction before[32] = { 0 }, after;
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);
    struct crowd crowd = { start(*state, "sleep 60", NULL, NULL, NULL) };
    OK(holdfast_guest_start(&(holdfast_guest_options){ 0 }, &crowd.guest));
    run_code(crowd.guest, "count = 0", "");
    pthread_t threads[4];
    for (size_t i = 0; i < ARRAY_LEN(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, jostle, &crowd), 0);
    for (size_t i = 0; i < ARRAY_LEN(threads); i++) {
        void *failure = NULL;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    holdfast_changes changes;
    OK(holdfast_list_changes(crowd.shared, &changes));
    assert_int_equal(changes.count, 20);
    run_code(crowd.guest, "print(count)", "20\n");
    holdfast_changes_clear(&changes);
    holdfast_guest_close(crowd.guest);
    OK(holdfast_remove(crowd.shared, true));
    holdfast_close(crowd.shared);
    for (int number = 1; number < 32; number++)
        assert_true(sigaction(number, NULL, &after) == 0 &&
                    after.sa_handler == before[number].sa_handler);
}

static holdfast_status echo(void *data, const char *arguments, char **result)
{
    (void)data;
    *result = xstrdup(arguments);
    return HOLDFAST_OK;
}

static void a_guests_tools_are_approved_and_a_crash_is_restored(void **state)
{
    (void)state;
    const holdfast_tool tools[] = { { "yes", echo, NULL, true }, { "no", echo, NULL, true } };
    holdfast_guest *guest = NULL;
    holdfast_result result;
    holdfast_bytes file;
    int snapshot = 0;
    OK(holdfast_guest_start(
        &(holdfast_guest_options){ .tools = tools, .tool_count = 2, .callbacks.approve = by_name },
        &guest));
    run_code(guest, "kept = call_tool('yes', n=1); open('f', 'w').write('x')", "");
    run_code(guest, "try: call_tool('no')\nexcept PermissionError: print('denied')", "denied\n");
    OK(holdfast_guest_snapshot(guest, &snapshot));
    expect(holdfast_guest_run(guest, "import os; os.remove('f'); os.abort()", &result),
           HOLDFAST_GUEST_ERROR);
    holdfast_result_clear(&result);
    expect(holdfast_guest_run(guest, "1", &result), HOLDFAST_BROKEN);
    holdfast_result_clear(&result);
    OK(holdfast_guest_restore(guest, snapshot));
    run_code(guest, "print(kept)", "{'n': 1}\n");
    OK(holdfast_guest_read_output(guest, "f", 10, &file));
    assert_string_equal(file.data, "x");
    holdfast_bytes_clear(&file);
    holdfast_guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_command_is_fed_captured_reviewed_and_undone),
        FIXTURE_TEST(failures_are_typed),
        FIXTURE_TEST(requests_are_answered_at_once_or_later),
        FIXTURE_TEST(threads_share_handles_and_signals_stay_the_hosts),
        FIXTURE_TEST(a_guests_tools_are_approved_and_a_crash_is_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
