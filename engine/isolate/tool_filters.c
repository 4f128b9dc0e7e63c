/* Run by the build: compiles the seccomp levels with libseccomp and prints them as C, so that a
 * launch neither loads the library nor spends a millisecond in it. */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "engine/base/mem.h"
#include "engine/isolate/filter.h"

#define REFUSE SCMP_ACT_NOTIFY /* the supervisor logs the name and answers EPERM */
#define LOW_BITS 0xffffffffU   /* all that the kernel reads of an int */

/* Enough for a dynamically linked program that computes on its standard streams. */
static const char minimal_calls[] =
    "access arch_prctl brk clock_getres clock_gettime clock_nanosleep close exit exit_group "
    "faccessat faccessat2 fcntl fstat futex getcwd getdents64 getegid geteuid getgid getpid "
    "getppid getrandom getrusage gettid gettimeofday getuid lseek madvise mmap mprotect mremap "
    "munmap nanosleep newfstatat open openat poll ppoll pread64 prlimit64 read readlink "
    "readlinkat readv restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn "
    "sched_getaffinity sched_yield set_robust_list set_tid_address sigaltstack stat statx sysinfo "
    "tgkill time times uname write writev";

/* Refused at every level. */
static const char dangerous_calls[] =
    "acct add_key bpf clock_settime delete_module finit_module init_module io_uring_enter "
    "io_uring_register io_uring_setup ioperm iopl kexec_file_load kexec_load keyctl "
    "open_by_handle_at ptrace quotactl quotactl_fd reboot request_key settimeofday swapoff swapon "
    "syslog userfaultfd";

/* ... and these too, unless nested sandboxes are allowed. */
static const char nesting_calls[] = "chroot fsconfig fsmount fsopen fspick mount mount_setattr "
                                    "move_mount open_tree pivot_root setns umount2";

/* Of no use to ordinary development, so `standard` refuses them as well. */
static const char unusual_calls[] =
    "_sysctl fanotify_init kcmp lookup_dcookie migrate_pages modify_ldt move_pages "
    "perf_event_open pidfd_getfd process_madvise process_vm_readv process_vm_writev sysfs uselib "
    "ustat vhangup";

/* Let through, but seen first. */
static const char watched_calls[] = "execve execveat listen rename renameat renameat2";

static void check(int result, const char *what)
{
    if (result < 0) {
        fprintf(stderr, "libseccomp: %s: %s\n", what, strerror(-result));
        exit(1);
    }
}

static void add_calls(scmp_filter_ctx filter, uint32_t action, const char *names)
{
    char list[1024];
    snprintf(list, sizeof list, "%s", names);
    for (char *rest = list, *name; (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        check(number == __NR_SCMP_ERROR ? -ENOSYS : 0, name);
        if (number >= 0) /* otherwise this architecture lacks it */
            check(seccomp_rule_add(filter, action, number, 0), name);
    }
}

static void add_if(scmp_filter_ctx filter, uint32_t action, int number, unsigned argument,
                   uint64_t mask, uint64_t value)
{
    struct scmp_arg_cmp test = { argument, SCMP_CMP_MASKED_EQ, mask, value };
    check(seccomp_rule_add_array(filter, action, number, 1, &test), "a rule on an argument");
}

static void add_minimal(scmp_filter_ctx filter)
{
    static const unsigned requests[] = { TCGETS, TIOCGWINSZ, FIONREAD, FIOCLEX };
    add_calls(filter, SCMP_ACT_ALLOW, minimal_calls);
    for (size_t i = 0; i < ARRAY_LEN(requests); i++)
        add_if(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1, LOW_BITS, requests[i]);
    add_if(filter, SCMP_ACT_ALLOW, SCMP_SYS(sendmsg), 0, LOW_BITS, FILTER_LINK_FD);
}

static void refuse_nesting(scmp_filter_ctx filter)
{
    add_calls(filter, REFUSE, nesting_calls);
    /* Without capabilities, every other namespace needs a user namespace first. */
    add_if(filter, REFUSE, SCMP_SYS(clone), 0, CLONE_NEWUSER, CLONE_NEWUSER);
    add_if(filter, REFUSE, SCMP_SYS(unshare), 0, CLONE_NEWUSER, CLONE_NEWUSER);
    /* Its flags are out of a filter's sight; libraries fall back to clone. */
    add_calls(filter, SCMP_ACT_ERRNO(ENOSYS), "clone3");
}

static void add_refusals(scmp_filter_ctx filter, enum seccomp_level level, bool nested)
{
    add_calls(filter, REFUSE, dangerous_calls);
    add_calls(filter, SCMP_ACT_NOTIFY, watched_calls);
    add_if(filter, REFUSE, SCMP_SYS(ioctl), 1, LOW_BITS, TIOCSTI);
    add_if(filter, REFUSE, SCMP_SYS(ioctl), 1, LOW_BITS, TIOCLINUX);
    if (!nested)
        refuse_nesting(filter);
    if (level == SECCOMP_PERMISSIVE) {
        /* No network namespace confines these. */
        add_if(filter, REFUSE, SCMP_SYS(socket), 0, LOW_BITS, AF_VSOCK);
        return;
    }
    add_calls(filter, REFUSE, unusual_calls);
    struct scmp_arg_cmp exotic = { 0, SCMP_CMP_GT, AF_NETLINK, 0 };
    check(seccomp_rule_add_array(filter, REFUSE, SCMP_SYS(socket), 1, &exotic), "socket");
}

static void print_program(enum seccomp_level level, bool nested)
{
    scmp_filter_ctx filter = seccomp_init(level == SECCOMP_MINIMAL ? REFUSE : SCMP_ACT_ALLOW);
    FILE *code = tmpfile();
    check(filter && code ? 0 : -ENOMEM, "a new filter");
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "a binary tree");
    if (level == SECCOMP_MINIMAL)
        add_minimal(filter);
    else
        add_refusals(filter, level, nested);
    check(seccomp_export_bpf(filter, fileno(code)), "export");
    rewind(code);
    size_t count = 0;
    printf("    [%d][%d] = { .filter = (struct sock_filter[]){\n", level, nested);
    for (struct sock_filter step; fread(&step, sizeof step, 1, code) == 1; count++)
        printf("        { %u, %u, %u, %uU },\n", step.code, step.jt, step.jf, step.k);
    printf("    }, .len = %zu },\n", count);
    fclose(code);
    seccomp_release(filter);
}

int main(void)
{
    check(seccomp_api_set(6), "the API level"); /* the build machine's kernel does not matter */
    printf("#define FILTER_ARCH %uU\nstatic const char call_names[][28] = {\n",
           seccomp_arch_native());
    for (int number = 0; number < 512; number++) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        if (name)
            printf("    [%d] = \"%s\",\n", number, name);
        free(name);
    }
    puts("};\nstatic const struct sock_fprog programs[3][2] = {");
    for (int level = SECCOMP_STANDARD; level <= SECCOMP_PERMISSIVE; level++) {
        print_program((enum seccomp_level)level, false);
        print_program((enum seccomp_level)level, true);
    }
    puts("};");
    return 0;
}
