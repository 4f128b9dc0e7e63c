"""The boundary. Every refusal stands beside the like case that works."""

import os
import platform
import socket

import pytest

from rig import need_program, wait_for

CALL = """
import ctypes, errno, sys
libc = ctypes.CDLL(None, use_errno=True)
number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(sys.argv[1].encode())
result = libc.syscall(number, *(ctypes.c_long(int(word, 0)) for word in sys.argv[2:]))
print(errno.errorcode[ctypes.get_errno()] if result < 0 else "ok")
"""
CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"


def call(hf, words, *flags):
    return hf("run", *flags, "--", "python3", "-c", CALL, *words.split()).stdout.strip()


def test_all_seven_namespaces_are_new(hf):
    names = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]
    inside = hf("run", "--", "readlink", *(f"/proc/self/ns/{n}" for n in names)).stdout.split()
    assert len(inside) == 7
    assert not set(inside) & {os.readlink(f"/proc/self/ns/{name}") for name in names}


def test_the_user_is_the_same_and_has_no_privilege(hf):
    lines = hf("run", "--", "cat", "/proc/self/status").stdout.splitlines()
    status = {line.split(":")[0]: line.split()[1:] for line in lines}
    assert (status["Uid"][0], status["Gid"][0]) == (str(os.getuid()), str(os.getgid()))
    for name in "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb", "SigBlk":
        assert int(status[name][0], 16) == 0, name
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])


def test_init_is_out_of_reach(hf):
    hf.sh(
        "cat /proc/$$/environ; ! cat /proc/1/environ; ! ls -L /proc/1/fd/*; kill -9 1; kill -STOP 1"
    )


@pytest.mark.parametrize("flags", [[], ["--ro", "/"]])
def test_the_system_is_read_only_and_scratch_space_is_not(hf, flags):
    hf.sh(
        """
        for dir in / /usr /etc /sys; do if touch $dir/new; then exit 1; fi; done
        if (: >>/proc/sys/kernel/core_pattern) || chmod 666 /dev/null; then exit 1; fi
        for dir in /tmp /var/tmp /run /dev/shm ~; do touch $dir/hf-private; done
        echo x >/dev/null; head -c 1 /dev/urandom""",
        *flags,
    )
    assert not os.path.exists("/tmp/hf-private") and os.listdir(hf.home) == []


def test_nothing_of_the_hosts_mounts_is_left(hf):
    table = hf("run", "--", "cat", "/proc/self/mountinfo").stdout
    assert [line.split()[4] for line in table.splitlines()].count("/") == 1
    assert hf.sh("cd /../..; ls").stdout == hf.sh("ls /").stdout


@pytest.mark.parametrize(
    "words",
    [
        "mount 0 0 0 0 0",
        "fsopen 0 0",
        "unshare 0x10000000",
        "clone 0x10000011 0",
        "setns 0 0",
        "ptrace 0 0 0 0",
        "io_uring_setup 1 0",
        "bpf 0 0 0",
        "perf_event_open 0 0 0 0 0",
        "finit_module 0 0 0",
        "keyctl 0 0 0",
        "add_key 0 0 0 0 0",
        "userfaultfd 1",
        "socket 40 1 0",
        "socket 0x100000028 1 0",
        "ioctl 0 0x5412 0",
        "ioctl 0 0x100005412 0",
    ],
)
def test_dangerous_calls_are_refused_and_logged_by_name(hf, words):
    assert call(hf, words) == "EPERM"
    assert [event["name"] for event in hf.events(kind="syscall")] == words.split()[:1]


@pytest.mark.parametrize("words", ["unshare 0x400", "socket 2 1 0", "socket 16 3 0"])
def test_their_harmless_neighbours_work(hf, words):
    assert call(hf, words) == "ok"


def test_levels_and_additions(hf):
    assert call(hf, "process_vm_readv 0 0 0 0 0 0") == "EPERM"
    assert call(hf, "process_vm_readv 0 0 0 0 0 0", "--seccomp", "permissive") == "ok"
    for words in "ptrace 0 0 0 0", "mount 0 0 0 0 0", "socket 40 1 0":
        assert call(hf, words, "--seccomp", "permissive") == "EPERM"
    assert call(hf, "socket 2 1 0", "--seccomp", "minimal") == "EPERM"
    assert call(hf, "getpid", "--seccomp", "minimal") == "ok"
    assert call(hf, "socket 2 1 0", "--seccomp", "minimal", "--allow-syscall", "socket") == "ok"
    assert call(hf, "sync", "--deny-syscall", "sync") == "EPERM"
    assert "'snyc'" in hf.sh("true", "--deny-syscall", "snyc", check=125).stderr


def test_minimal_computes_but_starts_nothing(hf):
    assert hf("run", "--seccomp", "minimal", "--", "sort", input="b\na\n").stdout == "a\nb\n"
    assert hf.sh("ls; ls", "--seccomp", "minimal", check=None).returncode not in (0, 125)


def test_a_foreign_call_interface_is_fatal(hf):
    if platform.machine() != "x86_64":
        pytest.skip("the probe is x86-64 code")
    need_program("cc")
    hf.write("abi.c", 'int main(void) { long r = 20; __asm__ volatile("int $0x80" : "+a"(r)); }')
    hf.host("cc", "abi.c", "-o", "abi")
    if hf.host("./abi", check=None).returncode:
        pytest.skip("this kernel has no 32-bit interface")
    hf("run", "--", "./abi", check=128 + 31)


def test_ordinary_concurrency_works(hf):
    hf.write(
        "busy.py",
        """
import asyncio, multiprocessing, pty, socket, threading
async def echo():
    server = await asyncio.start_unix_server(lambda r, w: w.write(b"hi\\n"), "/tmp/s")
    reader, _ = await asyncio.open_unix_connection("/tmp/s")
    return await reader.readline()
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]), asyncio.run(echo()), len(socket.socketpair() + pty.openpty()))
threading.Thread(target=print, args=["thread"]).start()
""",
    )
    assert hf("run", "--", "python3", "busy.py").stdout == "[1, 2] b'hi\\n' 4\nthread\n"


@pytest.mark.parametrize("flags", [[], ["--allow-nested"]], ids=["default", "masked"])
@pytest.mark.parametrize("grant", ["--ro", "--rw", "--cow"])
def test_a_host_socket_is_unreachable_under_a_grant(hf, grant, flags):
    shared = hf.write(hf.base / "shared/file", "seen").parent
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(shared / "socket"))
        server.listen()
        hf.host("python3", "-c", CONNECT, shared / "socket")
        done = hf.sh(
            f"cat {shared}/file; python3 -c '{CONNECT}' {shared}/socket",
            grant,
            shared,
            *flags,
            check=1,
        )
    assert done.stdout == "seen" and "Error" in done.stderr


def test_jobs_of_one_session_reach_each_others_sockets(hf):
    serve = "import socket,time;s=socket.socket(1);s.bind('/tmp/s');s.listen();time.sleep(600)"
    session = hf.detach(command=["python3", "-c", serve])
    wait_for(
        lambda: not hf.inside(session, f"python3 -c '{CONNECT}' /tmp/s", check=None).returncode
    )


def test_a_nested_sandbox_needs_its_flag_and_gains_nothing(hf):
    if os.getuid() == 0:
        pytest.skip("the kernel maps root into a namespace only for a holder of CAP_SETFCAP")
    script = "unshare -Urm sh -ec 'mount -t tmpfs t /tmp; ! mount -o remount,rw,bind /usr'"
    hf.sh(script, check=1)
    hf.sh(script, "--allow-nested")


def test_grants_nest_and_the_most_specific_wins(hf):
    for path in "f", "ro/f", "ro/rw/f", "ro/rw/cow/f", "ro/secret", "gone/f", "gone/shown/f":
        hf.write(path, "host\n")
    hf.sh(
        """
        for dir in . ro/rw ro/rw/cow; do echo agent >$dir/f; done
        if echo agent >ro/f || grep host ro/secret gone/f; then exit 1; fi
        grep host gone/shown/f""",
        "--cow",
        "ro/rw/cow",
        "--ro",
        "ro",
        "--rw",
        "ro/rw",
        "--hide",
        "ro/secret",
        "--hide",
        "gone",
        "--ro",
        "gone/shown",
    )
    changed = [p for p in ("f", "ro/f", "ro/rw/f", "ro/rw/cow/f") if hf.read(p) != "host\n"]
    assert changed == ["ro/rw/f"]


def test_the_three_plain_modes(hf):
    hf.sh("echo a >file", "--mode", "ro", check=2)
    hf.sh("echo a >file", "--mode", "cow")
    assert os.listdir(hf.project) == []
    hf.sh("echo a >file", "--mode", "rw")
    assert hf.read("file") == "a\n"


def test_a_link_planted_in_one_run_cannot_steer_the_next_runs_mounts(hf):
    outside = hf.write(hf.base / "outside/inner/f", "host").parent.parent
    hf.write("dir/inner/f", "granted")
    hf.sh("true", "--name", "s", "--rw", "dir/inner")
    upper = next(hf.state.glob("sessions/*/layers/0/upper"))
    (upper / "dir").symlink_to(outside)
    assert "dir/inner" in hf.inside("s", "true", check=125).stderr
