/* The file gateway's program. The supervisor starts one for each approval root. */
#include <linux/capability.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "engine/base/mem.h"
#include "engine/gate/files/gateway.h"

enum {
    FD_FUSE = 3,
    FD_SUPERVISOR,
    FD_PROC
};

static int prepare(struct error *err)
{
    /* Run by root, it must still do no more for the agent than the agent's own rights allow. */
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (syscall(SYS_capset, &header, none) < 0)
        return error_set(err, errno, "the file gateway cannot drop its capabilities");

    /* It holds a descriptor for each file that any process of the sandbox has open. */
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    umask(0); /* the kernel has applied the agent's */
    signal(SIGXFSZ, SIG_IGN);
    return 0;
}

int main(void)
{
    struct error err = { 0 };
    if (prepare(&err) == 0 && gateway_run(FD_FUSE, FD_SUPERVISOR, FD_PROC, &err) == 0)
        return 0;
    cJSON *notice = message_error(&err);
    json_set_str(notice, "op", "files_failed");
    if (channel_write(FD_SUPERVISOR, notice, NULL) < 0)
        fprintf(stderr, "holdfast-files: %s\n", err.message);
    return 1;
}
