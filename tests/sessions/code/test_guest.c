#include <pthread.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/api/guest_start.h"
#include "tests/support/fixture.h"

static struct error last_error;

static int echo(void *data, const char *arguments, struct buf *result, struct error *err)
{
    if (strstr(arguments, "forbidden"))
        return error_say(err, EACCES, "not that");
    ++*(int *)data;
    buf_add_str(result, arguments);
    return 0;
}

static struct guest *start(struct guest_options options)
{
    struct guest *guest = NULL;
    int result = guest_start(&guest, &options, &last_error);
    if (result == -ENOENT)
        skip(); /* the interpreter is not installed */
    if (result < 0)
        fail_msg("%s", last_error.message);
    return guest;
}

static int try_code(struct guest *guest, const char *code)
{
    AUTO_GUEST_RESULT struct guest_result result = { 0 };
    int outcome = guest_run(guest, code, strlen(code), &result, &last_error);
    return outcome < 0 ? outcome : result.exit_code;
}

static void assert_prints(struct guest *guest, const char *code, const char *expected)
{
    AUTO_GUEST_RESULT struct guest_result result = { 0 };
    if (guest_run(guest, code, strlen(code), &result, &last_error) < 0)
        fail_msg("%s: %s", code, last_error.message);
    assert_string_equal(buf_str(&result.err), "");
    assert_string_equal(buf_str(&result.out), expected);
}

static int snapshot_of(struct guest *guest)
{
    int snapshot = guest_snapshot(guest, &last_error);
    if (snapshot < 0)
        fail_msg("%s", last_error.message);
    return snapshot;
}

static void restore(struct guest *guest, int snapshot)
{
    if (guest_restore(guest, snapshot, &last_error) < 0)
        fail_msg("%s", last_error.message);
}

static void snapshots_rewind_variables_and_files_in_any_order(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ 0 });
    const char *show =
        "import os; print(globals().get('x'), sorted(os.listdir()), os.path.exists('/tmp/t'))";
    assert_prints(guest, "x = 1; open('a', 'w').write('one')", "");
    int first = snapshot_of(guest);
    assert_prints(guest, "x = 2; open('b', 'w'); open('/tmp/t', 'w'); open('a', 'w').write('two')",
                  "");
    int second = snapshot_of(guest);
    for (int round = 0; round < 3; round++) {
        restore(guest, first);
        assert_prints(guest, show, "1 ['a'] False\n");
        assert_prints(guest, "print(open('a').read()); x = 9; os.remove('a')", "one\n");
        restore(guest, GUEST_START);
        assert_prints(guest, show, "None [] False\n");
        restore(guest, second);
        assert_prints(guest, show, "2 ['a', 'b'] True\n");
    }
    guest_drop_snapshot(guest, first);
    assert_int_equal(guest_restore(guest, first, &last_error), -EINVAL);
    restore(guest, second);
}

static void random_edits_are_undone_exactly(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ 0 });
    assert_prints(guest,
                  "import os, random\n"
                  "def path(): return '/'.join(random.choices('abc', k=random.randint(1, 3)))\n"
                  "def write(p):\n"
                  "    with open(p, random.choice('wa')) as f: f.write(str(random.random())[:5])\n"
                  "def edit(seed):\n"
                  "    random.seed(seed)\n"
                  "    for _ in range(60):\n"
                  "        try: random.choice([write, write, os.mkdir, os.makedirs, os.remove,\n"
                  "            os.rmdir, lambda p: os.symlink('x', p),\n"
                  "            lambda p: os.rename(p, path()), lambda p: os.link(p, path()),\n"
                  "            lambda p: os.chmod(p, random.choice([0o700, 0o555]))])(path())\n"
                  "        except OSError: pass\n"
                  "def tree(p='.'):\n"
                  "    if os.path.islink(p): return os.readlink(p)\n"
                  "    if os.path.isfile(p): return os.stat(p).st_mode, open(p).read()\n"
                  "    return os.stat(p).st_mode, {n: tree(p + '/' + n) for n in os.listdir(p)}\n",
                  "");
    for (int seed = 0; seed < 25; seed++) {
        AUTO_FREE char *before = xasprintf("edit(%d); then = tree()", seed);
        AUTO_FREE char *after = xasprintf("edit(-%d.5); os.chmod('.', 0)", seed);
        assert_prints(guest, before, "");
        int snapshot = snapshot_of(guest);
        for (int round = 0; round < 2; round++) {
            assert_prints(guest, after, "");
            restore(guest, snapshot);
            assert_prints(guest, "assert tree() == then, (tree(), then)", "");
        }
        guest_drop_snapshot(guest, snapshot);
    }
}

static void open_files_and_random_numbers_come_back(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ 0 });
    assert_prints(guest, "import random; random.seed(1); f = open('log', 'wb', 0); f.write(b'a')",
                  "");
    int snapshot = snapshot_of(guest);
    for (int round = 0; round < 3; round++) {
        assert_prints(guest, "f.write(b'b'); print(open('log').read(), random.randrange(1000))",
                      "ab 137\n");
        restore(guest, snapshot);
    }
}

static void a_restore_ends_what_the_code_started(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ 0 });
    assert_prints(guest, "import os, subprocess; r, w = os.pipe()", "");
    int snapshot = snapshot_of(guest);
    assert_prints(guest,
                  "p = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
                  "os.write(w, b'%d' % p.pid)",
                  "");
    restore(guest, snapshot);
    assert_prints(guest, "p = '/proc/' + os.read(r, 9).decode()\nwhile os.path.exists(p): pass",
                  "");
}

static void every_failure_is_typed_and_can_be_restored(void **state)
{
    (void)state;
    static const struct {
        const char *code, *says;
        int result;
    } cases[] = {
        { "import ctypes; ctypes.string_at(0)", "SIGSEGV", -ECHILD },
        { "os._exit(7)", "status 7", -ECHILD },
        { "while True: print('x' * 9999)", "output limit", -EFBIG },
        { "os.write(3, b'nonsense here')", "garbage", -EPROTO },
        { "os.write(3, b'Thf1\\xff\\xff\\xff\\xff')", "garbage", -EPROTO },
        { "os.write(3, b'Zhf1\\0\\0\\0\\0')", "garbage", -EPROTO },
    };
    AUTO_GUEST struct guest *guest = start((struct guest_options){ .output_bytes = 1 << 20 });
    assert_prints(guest, "import os; x = 'kept'", "");
    int snapshot = snapshot_of(guest);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_int_equal(try_code(guest, cases[i].code), cases[i].result);
        if (!strstr(last_error.message, cases[i].says))
            fail_msg("%s: %s", cases[i].code, last_error.message);
        assert_int_equal(try_code(guest, "pass"), -EOWNERDEAD);
        restore(guest, snapshot);
        assert_prints(guest, "print(x)", "kept\n");
    }

    try_code(guest, "assert os.getppid() < 1000; os.kill(-1, 9); os._exit(0)");
    assert_int_equal(guest_restore(guest, snapshot, &last_error), -EPIPE);
    restore(guest, GUEST_START);
    assert_prints(guest, "print('new')", "new\n");
}

static void *cancel_guest(void *guest)
{
    guest_cancel(guest);
    return NULL;
}

static void a_run_can_be_cancelled_from_another_thread(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ 0 });
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_guest, guest), 0);
    assert_int_equal(try_code(guest, "import time; time.sleep(600)"), -ECANCELED);
    pthread_join(thread, NULL);
    restore(guest, GUEST_START);
    assert_prints(guest, "print(1)", "1\n");
}

static void a_snapshot_that_would_lose_state_is_refused(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ 0 });
    assert_prints(guest,
                  "import threading; e = threading.Event(); t = threading.Thread(target=e.wait)\n"
                  "t.start()",
                  "");
    assert_int_equal(guest_snapshot(guest, &last_error), -ENOTSUP);
    assert_prints(guest, "e.set(); t.join(); open('big', 'w').truncate(1 << 29)", "");
    assert_int_equal(guest_snapshot(guest, &last_error), -ENOTSUP);
    assert_prints(guest, "open('big', 'w')", "");
    snapshot_of(guest);
}

static void javascript_restores_files_and_a_fresh_interpreter(void **state)
{
    (void)state;
    AUTO_GUEST struct guest *guest = start((struct guest_options){ .language = GUEST_JAVASCRIPT });
    assert_prints(guest, "require('fs').writeFileSync('a', 'one')", "");
    int snapshot = snapshot_of(guest);
    assert_prints(guest, "const x = 1; var y = 2; require('fs').writeFileSync('a', 'two')", "");
    assert_int_equal(guest_snapshot(guest, &last_error), -ENOTSUP);
    assert_non_null(strstr(last_error.message, "y, x"));
    assert_prints(guest, "console.log(x + y)", "3\n");
    assert_int_equal(try_code(guest, "process.kill(process.pid, 'SIGKILL')"), -ECHILD);
    for (int round = 0; round < 2; round++) {
        restore(guest, snapshot);
        assert_prints(guest,
                      "console.log(typeof x, require('fs').readFileSync('a', 'utf8')); x = 1",
                      "undefined one\n");
    }
}

static void tools_are_callbacks_and_output_is_listed(void **state)
{
    struct fixture *fx = *state;
    fixture_write(fx, "users.txt", "the user's");
    int calls = 0;
    struct guest_tool tool = { .name = "echo", .call = echo, .data = &calls };
    AUTO_GUEST struct guest *guest =
        start((struct guest_options){ .tools = &tool, .tool_count = 1, .output_dir = fx->root });
    assert_prints(guest,
                  "print(call_tool('echo', n=2**70, s='\\0\\u00e9'))\n"
                  "try: call_tool('echo', ['forbidden'])\n"
                  "except PermissionError as error: print(error)\n"
                  "import os; open('made', 'w').write('abc'); os.symlink('/etc/passwd', 'link')",
                  "{'n': 1180591620717411303424, 's': '\\x00\xc3\xa9'}\nnot that\n");
    assert_int_equal(calls, 1);

    AUTO_GUEST_FILES struct guest_files files = { 0 };
    AUTO_BUF struct buf content = { 0 };
    assert_int_equal(guest_list_output(guest, &files, &last_error), 0);
    assert_int_equal(files.count, 1);
    assert_int_equal(guest_read_output(guest, files.items[0].path, &content, 9, &last_error), 0);
    assert_string_equal(buf_str(&content), "abc");
    assert_true(guest_read_output(guest, "link", &content, 1 << 20, &last_error) < 0);
    restore(guest, GUEST_START);
    assert_string_equal(fixture_read(fx, "users.txt"), "the user's");
}

static void a_restore_never_enters_a_grant(void **state)
{
    struct fixture *fx = *state;
    fixture_write(fx, "precious", "kept");
    AUTO_FREE char *bind = xasprintf("%s:/tmp/holder/granted", fx->root);
    struct policy_flag flag = { "bind", bind };
    AUTO_GUEST struct guest *guest =
        start((struct guest_options){ .flags = &flag, .flag_count = 1 });
    int snapshot = snapshot_of(guest);
    assert_prints(guest, "import os; os.rename('/tmp/holder', '/tmp/moved')", "");
    guest_restore(guest, snapshot, &last_error);
    assert_string_equal(fixture_read(fx, "precious"), "kept");
}

int main(void)
{
    setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1);
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(snapshots_rewind_variables_and_files_in_any_order),
        FIXTURE_TEST(random_edits_are_undone_exactly),
        FIXTURE_TEST(open_files_and_random_numbers_come_back),
        FIXTURE_TEST(a_restore_ends_what_the_code_started),
        FIXTURE_TEST(every_failure_is_typed_and_can_be_restored),
        FIXTURE_TEST(a_run_can_be_cancelled_from_another_thread),
        FIXTURE_TEST(a_snapshot_that_would_lose_state_is_refused),
        FIXTURE_TEST(javascript_restores_files_and_a_fresh_interpreter),
        FIXTURE_TEST(tools_are_callbacks_and_output_is_listed),
        FIXTURE_TEST(a_restore_never_enters_a_grant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
