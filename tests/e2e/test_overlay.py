"""Where a rootless overlay differs from a disk, the agent must not notice."""

import os
import subprocess

import pytest

from rig import HOLDFAST, snapshot


def rename(source, target):
    return f"python3 -c \"import os; os.rename('{source}', '{target}')\""


def with_mounts(hf, script, check=0):
    """Runs a script where it may mount, and where `hf` is holdfast under the test's own user."""
    if os.getuid() == 0:
        return hf.host(
            "unshare", "-m", "sh", "-ec", f'hf() {{ {HOLDFAST} "$@"; }}; {script}', check=check
        )
    ids = f"--map-user={os.getuid()} --map-group={os.getgid()}"
    return hf.host(
        "unshare",
        "-Urm",
        "sh",
        "-ec",
        f'hf() {{ unshare {ids} {HOLDFAST} "$@"; }}; {script}',
        check=check,
    )


def test_a_host_directory_can_be_renamed(hf):
    hf.write("d/sub/deep/f", "f")
    hf.write("d/tool", "t", mode=0o755)
    hf.write("d/locked/g", "g").parent.chmod(0o555)
    (hf.project / "d/link").symlink_to("tool")
    os.utime(hf.project / "d/tool", (1000, 1000))
    before = snapshot(hf.project)
    listing = "find . -printf '%p %y %m %l\\n' | sort; stat -c %Y tool"
    expected = hf.host("sh", "-c", listing, cwd=hf.project / "d").stdout
    assert hf.sh(f"{rename('d', 'e')}; ls -A; cd e; {listing}").stdout == "e\n" + expected
    assert snapshot(hf.project) == before


def test_git_mv_and_an_exchange_of_directories(hf):
    for path in "a/f", "b/g", "src/lib/h":
        hf.write(path, path)
    hf.git_init()
    swap = "import ctypes; exit(ctypes.CDLL(None).renameat2(-100, b'a', -100, b'b', 2))"
    done = hf.sh(f'cd src; git mv lib ../lib; git status --short; cd ..; python3 -c "{swap}"; ls a')
    assert done.stdout == "R  lib/h -> ../lib/h\ng\n"


def test_a_rename_that_must_fail_fails_as_on_a_disk(hf):
    hf.write("a/f", "f")
    hf.write("b/g", "g")
    assert "not empty" in hf.sh(rename("a", "b"), check=1).stderr
    assert hf.inside("last", "cat a/f b/g; ls -A").stdout == "fga\nb\n"


@pytest.mark.parametrize("others", [0, 400], ids=["small", "large"])
def test_files_of_a_secondary_group_are_writable(hf, others):
    group = 100 if os.getuid() == 0 else next(iter(set(os.getgroups()) - {os.getgid()}), None)
    if group is None:
        pytest.skip("this user has no secondary group")
    for i in range(others):
        hf.write(f"filler{i}")
    for path in (
        hf.write("a/team/f", "1\n").parent,
        hf.write("a/own", "1\n"),
        hf.project / "a/team/f",
    ):
        os.chown(path, -1, group)
    done = hf.sh("echo 2 >>a/own; echo 2 >>a/team/f; touch a/team/new; cat a/own a/team/f")
    assert done.stdout == "1\n2\n1\n2\n" and hf.read("a/own") == "1\n"


def test_a_project_that_holds_a_mount_point(hf):
    for path in "top", "src/f", "data/beside", "data/disk/covered", ".env":
        hf.write(path, "host\n")
    done = with_mounts(
        hf,
        """
        mount -t tmpfs disk data/disk; echo mounted >data/disk/f
        hf run --name s -- sh -ec '
            test ! -s .env; ls data/disk
            for f in top src/f data/beside data/disk/f; do echo agent >>$f; done; rm top'
        hf resume s -- sh -ec 'test ! -e top; cat src/f data/disk/f'
        cat top src/f data/disk/f""",
    )
    assert done.stdout.split() == "f host agent mounted agent host host mounted".split()


def test_a_project_with_a_name_that_mount_options_would_split(hf):
    project = hf.write(hf.base / "a:b,c\\ d=e/f", "host").parent
    assert hf.sh("cat f; echo x >f", cwd=project).stdout == "host"


def test_the_state_directory_may_lie_in_the_project_and_stays_unseen(hf):
    hf.env["HOLDFAST_STATE_DIR"] = str(hf.project / "state")
    assert hf.sh("echo a >f; ls").stdout == "f\n"


def test_a_state_directory_that_cannot_hold_an_overlay_is_named(hf):
    hf.state.mkdir()
    done = with_mounts(hf, f"mount -t ramfs ram {hf.state}; hf run -- touch ran", check=125)
    assert str(hf.state) in done.stderr and "HOLDFAST_STATE_DIR" in done.stderr


def test_a_full_state_directory_stops_the_launch_at_any_step(hf):
    hf.state.mkdir()
    outcomes = set()
    for inodes in range(2, 44, 2):
        done = with_mounts(
            hf,
            f"mount -t tmpfs -o mode=700,nr_inodes={inodes} s {hf.state}; hf run -- true",
            check=None,
        )
        if "not supported" in done.stderr:
            pytest.skip("this kernel's tmpfs cannot hold an overlay")
        assert done.returncode == 0 or (done.returncode == 125 and "No space" in done.stderr), done
        outcomes.add(done.returncode)
    assert outcomes == {0, 125}


def test_a_covered_proc_names_the_container_option(hf):
    done = with_mounts(hf, "mount --bind /dev/null /proc/uptime; hf run -- true", check=125)
    assert "systempaths=unconfined" in done.stderr


def test_a_restricted_mount_under_a_grant_does_not_stop_the_launch(hf):
    (hf.base / "share/locked").mkdir(parents=True)
    with_mounts(
        hf,
        f"""
        mount -t tmpfs -o nosuid,nodev,noexec,noatime t {hf.base}/share/locked
        hf run --ro {hf.base}/share -- sh -c '! touch {hf.base}/share/locked/f'""",
    )


REFUSE = """
import ctypes, os, sys
lib = ctypes.CDLL("libseccomp.so.2")
lib.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(lib.seccomp_init(0x7fff0000))
lib.seccomp_rule_add(rules, 0x50001, lib.seccomp_syscall_resolve_name(sys.argv[1].encode()), 0)
assert lib.seccomp_load(rules) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


@pytest.mark.parametrize(
    "call",
    [
        "clone",
        "unshare",
        "mount",
        "fsopen",
        "fsmount",
        "open_tree",
        "mount_setattr",
        "move_mount",
        "pivot_root",
        "umount2",
        "prctl",
        "capset",
        "seccomp",
        "close_range",
        "setsid",
        "fspick",
    ],
)
def test_any_step_that_the_kernel_refuses_stops_the_launch(hf, call):
    env = {"ASAN_OPTIONS": "detect_leaks=0"}  # its check at exit needs these calls too
    words = [HOLDFAST, "run", "--mode", "rw", "--", "touch", "ran"]
    done = hf.host("python3", "-c", REFUSE, call, *words, check=125, env=env)
    assert done.stderr.startswith("holdfast: cannot") and os.listdir(hf.project) == []
    assert hf.json("list", "--all") == []
    subprocess.run(["python3", "-c", REFUSE, "acct", *words], env=hf.env, cwd=hf.project)
    assert os.listdir(hf.project) == ["ran"]
