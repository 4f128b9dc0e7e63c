#include "engine/base/json.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/policy/policy.h"
#include "tests/support/fixture.h"

/* Flags as name and value in turn. */
#define RESOLVE(fx, policy, ...) resolve(fx, policy, (const char *[]){ __VA_ARGS__, NULL })

static struct error last_error;

static int resolve(struct fixture *fx, struct policy *policy, const char *const *words)
{
    struct policy_flag flags[16];
    size_t count = 0;
    for (; *words; words += 2)
        flags[count++] = (struct policy_flag){ words[0], words[1] };
    return policy_resolve(policy, flags, count, (char *[]){ "true", NULL }, fx->root, &last_error);
}

static void assert_says(const char *part)
{
    if (!strstr(last_error.message, part))
        fail_msg("'%s' lacks '%s'", last_error.message, part);
}

static void values_are_read_as_people_type_them(void **state)
{
    AUTO_POLICY struct policy policy = { 0 };
    assert_int_equal(RESOLVE(*state, &policy, "memory", "2GiB", "cpus", "1.5", "timeout", "1m30s",
                             "io", "10M/s", "mode", "RO", "allow-host", "A.test, *.b.test:443",
                             "host-port", "80,80,81", "deny-path", "unlink,rename:*.log",
                             "allow-nested", NULL, "ask-timeout", "0"),
                     0);
    assert_int_equal(policy.limits.memory_bytes, 2ULL << 30);
    assert_int_equal(policy.limits.cpu_quota_us, 150000);
    assert_int_equal(policy.limits.cpu_period_us, 100000);
    assert_int_equal(policy.limits.timeout_ms, 90000);
    assert_int_equal(policy.limits.io_bytes_per_s, 10 << 20);
    assert_int_equal(policy.mode, GRANT_RO);
    assert_string_equal(policy.allow_hosts.items[0], "a.test");
    assert_string_equal(policy.allow_hosts.items[1], "*.b.test:443");
    assert_int_equal(policy.host_port_count, 2);
    assert_int_equal(policy.rules[0].ops.count, 2);
    assert_string_equal(policy.rules[0].pattern, "*.log");
    assert_true(policy.allow_nested);
    assert_int_equal(policy.ask_timeout_ms, 1);

    assert_int_equal(RESOLVE(*state, &policy, "cpus", "25%", "pids", "9", "pids", "none"), 0);
    assert_int_equal(policy.limits.cpu_quota_us, 25000);
    assert_int_equal(policy.limits.pids, 0);
}

static void bad_values_name_their_flag_and_the_fix(void **state)
{
    static const char *const cases[][3] = {
        { "memory", "lots", "like 512M" },
        { "memory", "512", "less than 1M" },
        { "pids", "0", "'none'" },
        { "pids", "1e3", "whole number" },
        { "cpus", "0", "number of cores" },
        { "cpus", "1,5", "number of cores" },
        { "mode", "hide", "cow|ro|ask|rw" },
        { "net", "all", "ask|none" },
        { "allow-host", "https://a.test/", "no scheme" },
        { "allow-host", "a.test:99999", "not a host" },
        { "allow-host", "*a.test", "not a host" },
        { "allow-http", "a.test", "http://" },
        { "publish", "0", "1 to 65535" },
        { "env", "A,B=1", "alone" },
        { "env", "*", "PREFIX*" },
        { "ro", "missing", "No such file" },
        { "ro", "", "empty" },
        { "cow", "/etc/passwd", "not a directory" },
        { "bind", "/etc", "SRC:DST" },
        { "bind", "/etc:relative", "absolute" },
        { "deny-path", "erase:*", "no operation" },
        { "keep-key", "SOME_KEY", "URL_VARIABLE" },
        { "seed", "../x", "beneath the home" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_POLICY struct policy policy = { 0 };
        assert_true(RESOLVE(*state, &policy, cases[i][0], cases[i][1]) < 0);
        assert_says(cases[i][0]);
        assert_says(cases[i][2]);
    }
}

static void a_judges_configuration_is_a_policy_file(void **state)
{
    struct fixture *fx = *state;
    fixture_mkdir(fx, "judge/root");
    fixture_mkdir(fx, "judge/my data");
    fixture_write(fx, "judge/sandbox.conf",
                  "[sandbox]\nrootfs_path = root\nwork_dir = /tmp\n"
                  "bind_mounts = /usr:/usr:ro, my data:/data\nenable_network = false\n"
                  "seccomp_policy = minimal\n[resources]\nmemory_limit = 268435456\n"
                  "cpu_quota = 25000\ncpu_period = 50000\nmax_pids = 8\nmax_file_size = 1M\n"
                  "max_open_files = 64\n[execution]\ntimeout_seconds = 30\ncapture_output = no\n");
    AUTO_POLICY struct policy policy = { 0 };
    assert_int_equal(RESOLVE(fx, &policy, "pids", "3", "config", "judge/sandbox.conf"), 0);

    assert_string_equal(path_below(fx->root, policy.rootfs), "judge/root");
    assert_string_equal(policy.work_dir, "/tmp");
    assert_int_equal(policy.bind_count, 2);
    assert_true(policy.binds[0].read_only && !policy.binds[1].read_only);
    assert_string_equal(path_below(fx->root, policy.binds[1].source), "judge/my data");
    assert_int_equal(policy.net, NET_NONE);
    assert_int_equal(policy.seccomp, SECCOMP_MINIMAL);
    assert_false(policy.capture_output);
    struct policy_limits limits = { .memory_bytes = 256 << 20,
                                    .cpu_quota_us = 25000,
                                    .cpu_period_us = 50000,
                                    .pids = 3,
                                    .file_size_bytes = 1 << 20,
                                    .open_files = 64,
                                    .timeout_ms = 30000 };
    assert_memory_equal(&policy.limits, &limits, sizeof limits);
}

static void a_wrong_key_is_refused_with_its_line_and_the_nearest(void **state)
{
    static const char *const cases[][2] = {
        { "[network]\n\nalow_host = a",
          "p.ini:3: unknown key 'alow_host'; did you mean 'allow_host'" },
        { "[resources]\nmemory = 1G", "did you mean 'memory_limit' in [resources]" },
        { "[sandbx]\nmode = ro", "p.ini:2: 'mode' belongs in [sandbox]" },
        { "[sandbox]\nmode = fast", "p.ini:2: 'fast' is not one of" },
        { "[sandbox]\ninclude = p.ini", "includes itself" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_POLICY struct policy policy = { 0 };
        fixture_write(*state, "p.ini", cases[i][0]);
        assert_true(RESOLVE(*state, &policy, "config", "p.ini") < 0);
        assert_says(cases[i][1]);
    }
}

static void the_stored_form_needs_no_file_to_come_back(void **state)
{
    struct fixture *fx = *state;
    fixture_mkdir(fx, "a:b,\xff");
    fixture_symlink(fx, "link", "a:b,\xff");
    AUTO_POLICY struct policy policy = { 0 };
    AUTO_POLICY struct policy copy = { 0 };
    assert_int_equal(RESOLVE(fx, &policy, "rw", "link", "ro", "link", "bind", "a:b,\xff:/in:ro",
                             "env", "A=1,2", "keep-key", "K,U,https://a.test"),
                     0);
    AUTO_JSON cJSON *json = policy_to_json(&policy);
    assert_int_equal(unlinkat(fx->root_fd, "link", 0), 0);

    assert_int_equal(policy_from_json(&copy, json, NULL), 0);
    assert_string_equal(copy.project, fx->root);
    assert_string_equal(copy.command.items[0], "true");
    assert_int_equal(copy.grant_count, 1);
    assert_int_equal(copy.grants[0].access, GRANT_RO);
    assert_string_equal(path_name(copy.grants[0].path), "a:b,\xff");
    assert_string_equal(copy.binds[0].source, copy.grants[0].path);
    assert_string_equal(copy.binds[0].target, "/in");
    assert_string_equal(copy.env.items[0], "A=1,2");
    assert_string_equal(copy.kept_keys[0].url, "https://a.test");
    assert_true(copy.capture_output);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(values_are_read_as_people_type_them),
        FIXTURE_TEST(bad_values_name_their_flag_and_the_fix),
        FIXTURE_TEST(a_judges_configuration_is_a_policy_file),
        FIXTURE_TEST(a_wrong_key_is_refused_with_its_line_and_the_nearest),
        FIXTURE_TEST(the_stored_form_needs_no_file_to_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
