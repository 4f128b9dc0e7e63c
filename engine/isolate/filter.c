#include "engine/isolate/filter.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "engine/base/mem.h"

#include "filters.h" /* generated: FILTER_ARCH, call_names, programs */

/* Later calls were unknown when the levels were written, so they look absent. That also shuts out
 * the x32 numbers. */
#define LAST_JUDGED_CALL 466
#define FLAG_WAIT_KILLABLE_RECV (1UL << 5)

const char *filter_call_name(int number)
{
    bool known = number >= 0 && (size_t)number < ARRAY_LEN(call_names) && call_names[number][0];
    return known ? call_names[number] : NULL;
}

enum call_kind filter_watches(const struct plan *plan, int number)
{
    const char *name = filter_call_name(number);
    if (!name || strv_has(&plan->seccomp_deny, name))
        return CALL_REFUSED;
    if (number == SYS_execve)
        return CALL_EXEC;
    if (plan->seccomp == SECCOMP_MINIMAL)
        return CALL_REFUSED;
    if (number == SYS_execveat)
        return CALL_EXEC;
    if (number == SYS_listen)
        return CALL_LISTEN;
    return str_starts(name, "rename") ? CALL_RENAME : CALL_REFUSED;
}

static void emit(struct filter *filter, struct sock_filter step)
{
    *ARRAY_PUSH(filter->code, filter->count) = step;
}

static void emit_verdict(struct filter *filter, uint16_t test, uint32_t value, uint32_t verdict)
{
    emit(filter, (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_K | test, value, 0, 1));
    emit(filter, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict));
}

static int emit_named(struct filter *filter, const struct strv *names, uint32_t verdict,
                      struct error *err)
{
    for (size_t i = 0; i < names->count; i++) {
        uint32_t number = 0;
        while (number < ARRAY_LEN(call_names) && !str_eq(call_names[number], names->items[i]))
            number++;
        if (number == ARRAY_LEN(call_names) || !*names->items[i])
            return error_say(err, EINVAL, "'%s' is not a system call on this machine",
                             names->items[i]);
        emit_verdict(filter, BPF_JEQ, number, verdict);
    }
    return 0;
}

int filter_build(struct filter *filter, const struct plan *plan, struct error *err)
{
    static const struct sock_filter native_only[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FILTER_ARCH, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    };
    for (size_t i = 0; i < ARRAY_LEN(native_only); i++)
        emit(filter, native_only[i]);
    emit_verdict(filter, BPF_JGT, LAST_JUDGED_CALL, SECCOMP_RET_ERRNO | ENOSYS);
    int result = emit_named(filter, &plan->seccomp_deny, SECCOMP_RET_USER_NOTIF, err);
    if (result < 0 ||
        (result = emit_named(filter, &plan->seccomp_allow, SECCOMP_RET_ALLOW, err)) < 0)
        return result;
    const struct sock_fprog *level = &programs[plan->seccomp][plan->allow_nested];
    for (size_t i = 0; i < level->len; i++)
        emit(filter, level->filter[i]);
    return 0;
}

void filter_clear(struct filter *filter)
{
    free(filter->code);
    *filter = (struct filter){ 0 };
}

int filter_install(const struct filter *filter)
{
    struct sock_fprog program = { (unsigned short)filter->count, filter->code };
    /* Without SPEC_ALLOW, kernels before 5.16 slow every filtered process down. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long fd =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | FLAG_WAIT_KILLABLE_RECV, &program);
    if (fd < 0 && errno == EINVAL) /* before 5.19 a signal can interrupt the whole wait */
        fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    return fd < 0 ? -errno : (int)fd;
}
