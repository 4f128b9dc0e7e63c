#include "engine/isolate/advice.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"

static bool setting_is(const char *path, const char *value)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[16] = "";
    return fd >= 0 && read(fd, text, sizeof text - 1) > 0 && str_eq(text, value);
}

int advice_for_namespaces(struct error *err)
{
    if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")) {
        AUTO_FREE char *profile = dirs_data("apparmor/holdfast");
        return error_hint(err,
                          "AppArmor restricts user namespaces here. Install the shipped profile:\n"
                          "  sudo install -m 644 %s /etc/apparmor.d/holdfast && "
                          "sudo apparmor_parser -r /etc/apparmor.d/holdfast",
                          profile);
    }
    if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
        return error_hint(err, "User namespaces are switched off. Switch them on with: "
                               "sudo sysctl kernel.unprivileged_userns_clone=1");
    if (err->code == ENOSPC || err->code == EUSERS)
        return error_hint(err, "The limit on namespaces is zero or used up. Raise it with: sudo "
                               "sysctl user.max_user_namespaces=15000 (likewise max_net_namespaces "
                               "and the others in /proc/sys/user).");
    if (err->code == EAGAIN || err->code == ENOMEM)
        return error_hint(err, "The machine is short of memory or processes (see 'ulimit -u').");
    if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0)
        return error_hint(err, "A container or another sandbox forbids user namespaces or mounts. "
                               "Start a container with --security-opt seccomp=unconfined "
                               "--security-opt apparmor=unconfined --security-opt "
                               "systempaths=unconfined.");
    return error_hint(err, "Holdfast needs Linux 5.15 or newer with unprivileged user namespaces, "
                           "outside any chroot. 'holdfast doctor' checks this machine.");
}

int advice_for_proc(struct error *err)
{
    return error_hint(err, "A container covers parts of /proc, so the kernel refuses a fresh one. "
                           "Start it with --security-opt systempaths=unconfined (Docker) or "
                           "--security-opt unmask=ALL (Podman).");
}

int advice_for_fuse(struct error *err)
{
    return error_hint(err, "Approval roots need /dev/fuse, readable and writable by you: sudo "
                           "modprobe fuse && sudo chmod 666 /dev/fuse. Start a container with "
                           "--device /dev/fuse.");
}

int advice_for_state_dir(struct error *err)
{
    if (err->code == ENOSPC || err->code == EDQUOT)
        return error_hint(err, "Free some space ('holdfast gc' drops old sessions), or set "
                               "HOLDFAST_STATE_DIR to a directory on another disk.");
    return error_hint(err, "Set HOLDFAST_STATE_DIR to a directory on a local file system such as "
                           "ext4, XFS or Btrfs (in a container: on a volume).");
}
