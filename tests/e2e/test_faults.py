"""Decisions that are killed, or meet a failing disk, at each of their steps."""

import os
import random
import signal
import time

import pytest

from editing import seen_inside, seen_on_host
from rig import HOLDFAST, Rig, children_of, is_running, need_program, snapshot, supervisor_of
from rig import wait_for
from test_overlay import with_mounts

EDITS = (
    "echo new >a; rm gone; mkdir -p d/e; echo x >d/e/f; rm -r swap; echo file >swap;"
    "chmod +x tool; git add -A; git commit -qm Agent"
)
CALLS = ("renameat", "renameat2", "linkat", "unlinkat", "mkdirat", "fsync", "write")
# The whole sweep takes minutes, so by default it tries a sample of the steps.
STRIDE = int(os.environ.get("HOLDFAST_TEST_STRIDE", "5"))


def prepare(hf, live=False):
    for name in ("a", "gone", "swap/inner", "tool"):
        hf.write(name, f"old {name}\n")
    hf.git_init()
    if live:
        hf.detach("--name", "s")
        hf.inside("s", EDITS)
    else:
        hf.sh(EDITS, "--name", "s")


def with_fault(hf, call, fault, when, *words):
    """Returns whether the command got as far as the fault."""
    log = hf.base / "trace"
    hf.host(
        "strace",
        "-fo",
        log,
        "-e",
        f"trace={call}",
        "-e",
        f"inject={call}:{fault}:when={when}",
        HOLDFAST,
        *words,
        check=None,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    return "INJECTED" in log.read_text() or "SIGKILL" in log.read_text()


def each_fault(call, scenario):
    need_program("strace")
    for when in range(1 + len(call) % STRIDE, 500, STRIDE):
        hf = Rig()
        try:
            if not scenario(hf, when):
                return
        except AssertionError as error:
            raise AssertionError(f"at {call} number {when}: {error}") from error
        finally:
            hf.close()


def assert_whole(hf, old, new):
    for path, found in snapshot(hf.project).items():
        assert found[0] == "dir" or found in (old.get(path), new.get(path)), path


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "fault, live",
    [("signal=KILL", False), ("signal=KILL", True), ("error=EIO", False), ("error=ENOSPC", False)],
)
def test_apply_survives_a_fault_at_any_step(call, fault, live):
    def scenario(hf, when):
        prepare(hf, live)
        old, wanted = snapshot(hf.project), seen_inside(hf, "s")
        reached = with_fault(hf, call, fault, when, "apply", "s", "--all")
        torn = snapshot(hf.project)
        hf("list")
        assert snapshot(hf.project) == old or seen_on_host(hf) == wanted
        hf("apply", "s", "--all")
        assert seen_on_host(hf) == wanted == seen_inside(hf, "s")
        for path, found in torn.items():
            assert found[0] == "dir" or found in (old.get(path), snapshot(hf.project).get(path))
        assert (
            hf.git("status", "--porcelain") == ""
            and hf.git("log", "-1", "--format=%s") == "Agent\n"
        )
        assert not [*hf.project.glob(".git/**/*.lock"), *hf.project.glob(".git/**/*holdfast*")]
        return reached

    each_fault(call, scenario)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("decision", ["undo", "discard", "restore"])
def test_other_decisions_survive_a_kill_at_any_step(call, decision):
    def scenario(hf, when):
        prepare(hf)
        old, wanted = snapshot(hf.project), seen_inside(hf, "s")
        if decision == "undo":
            hf("apply", "s", "--all")
        new = snapshot(hf.project)
        words = {"undo": (), "discard": ("--all",), "restore": ("start",)}[decision]
        reached = with_fault(hf, call, "signal=KILL", when, decision, "s", *words)
        assert_whole(hf, old, new)
        while hf("undo", "s", check=None).returncode == 0:
            pass
        assert snapshot(hf.project) == old and seen_inside(hf, "s") == wanted
        assert hf.git("status", "--porcelain") == "" and len(hf.json("commits", "s")) == 1
        return reached

    each_fault(call, scenario)


@pytest.mark.parametrize("call", ["linkat", "renameat2", "unlinkat"])
@pytest.mark.parametrize("fault", ["signal=KILL", "error=ENOSPC"])
def test_a_large_apply_survives_a_fault_in_any_of_its_threads(hf, call, fault):
    need_program("strace")
    for n in range(400):
        hf.write(f"d{n % 9}/f{n}", f"old {n}\n")
    old = snapshot(hf.project)
    hf.sh("sed -i s/old/new/ d[0-5]/*; rm -r d6 d7; echo file >d7; cp -r d0 e", "--name", "s")
    wanted = seen_inside(hf, "s")
    hf("changes", "s")  # the apply then starts from this scan
    assert with_fault(hf, call, fault, 40, "apply", "s", "--all")
    hf("list")
    assert snapshot(hf.project) == old or seen_on_host(hf) == wanted
    hf("apply", "s", "--all")
    assert seen_on_host(hf) == wanted == seen_inside(hf, "s")
    hf("undo", "s")
    assert snapshot(hf.project) == old and seen_inside(hf, "s") == wanted


def test_a_really_full_disk_changes_nothing_and_the_apply_works_later(hf):
    done = with_mounts(
        hf,
        f"""
        mount -t tmpfs -o size=1m small {hf.project}; cd {hf.project}; echo old | tee a z
        hf run -- sh -c 'echo new | tee a z; head -c 600000 /dev/urandom >m'
        head -c 600000 /dev/zero >filler
        if hf apply last --all; then exit 9; fi
        ls -A; cat a z; rm filler; hf apply last --all; ls -A; cat a z""",
    )
    assert "No space left" in done.stderr and "nothing was changed" in done.stderr
    assert done.stdout.split()[2:] == "a filler z old old Applied 3 changes a m z new new".split()


def descendants(pid):
    return [found for child in children_of(pid) for found in (child, *descendants(child))]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HOLDFAST_TEST_KILLS", "8"))))
def test_killing_any_process_at_a_random_moment_loses_nothing(hf, seed):
    dice = random.Random(seed)
    names = [f"f{n}" for n in range(30)]
    for name in names:
        hf.write(name, f"old {name}\n" * 500)
    old = snapshot(hf.project)
    asked = hf.write(hf.base / "asked/file").parent
    grants = ("--ask", asked) if os.access("/dev/fuse", os.W_OK) else ()
    hf.detach(
        "--name", "s", *grants, command=("sh", "-c", "while :; do date >/tmp/t; sleep .01; done")
    )
    hf.inside("s", "sed -i s/old/new/ f*; getent hosts starts.the.gateway.test || :")
    new = {
        path: (kind, mode, text.replace(b"old", b"new")) for path, (kind, mode, text) in old.items()
    }
    supervisor = supervisor_of(hf, "s")
    processes = [supervisor, *descendants(supervisor)]
    steps = [
        ("apply", "s", "--all"),
        ("undo", "s"),
        ("checkpoint", "s", "c"),
        ("discard", "s", "--all"),
    ]
    if (step := dice.choice(steps))[0] == "undo":
        hf(*steps[0])
    command = hf.start(*step)
    time.sleep(dice.random() * 0.03)  # the random moment
    victim = dice.choice([command.pid] * 3 + [supervisor] * 2 + processes)
    if is_running(victim):
        os.kill(victim, signal.SIGKILL)
    command.wait()
    for name in names:
        assert snapshot(hf.project)[name.encode()] in (old[name.encode()], new[name.encode()])
    hf("kill", "s")
    wait_for(lambda: not any(map(is_running, processes)), "every process to end")
    if step[0] == "discard":
        hf("undo", "s", check=None)
    hf("apply", "s", "--all")
    assert snapshot(hf.project) == new
    assert str(hf.base) not in open("/proc/self/mountinfo").read()
