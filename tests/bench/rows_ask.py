"""Work under an approval root, beside the same work under bindfs."""

import os
import shlex
import subprocess
from pathlib import Path

from harness import LINUX, Row, pss_kb, timed

from asking import Asking, gateway_pid
from rig import HOLDFAST

READS = {
    "rg over drivers/": "rg -c holdfast_is_nowhere drivers || [ $? = 1 ]",
    "git status": "git --no-optional-locks status --short",
    "compile": "for f in scripts/kconfig/[cem]*.c; do cc -fsyntax-only $f; done",
}
COPY = "cp -r {source} copy; rm -r copy"


def in_holdfast(rig, root, script, *flags):
    done = rig.sh(script, "--project", str(root), "--mode", "ask", *flags, cwd=root)
    return [int(line) / 1e6 for line in done.stdout.split()]


def in_bindfs(rig, root, script):
    """In a user namespace too, so that it needs no fusermount."""
    mount = rig.base / "bindfs"
    mount.mkdir(exist_ok=True)
    root, mount = shlex.quote(str(root)), shlex.quote(str(mount))
    done = rig.host(
        "unshare",
        "-Urm",
        "sh",
        "-ec",
        f"""
        bindfs --no-allow-other {root} {mount}; trap 'cd /; umount {mount}' EXIT; cd {mount}
        {script}""",
        cwd="/",
    )
    return [int(line) / 1e6 for line in done.stdout.split()]


def compare(ours, theirs, runs=3):
    """Each side gives a list of times a round. Returns (ours, theirs) for each place in it."""
    rounds = [(ours(), theirs()) for _ in range(runs)]
    return [
        tuple(sorted(r[side][place] for r in rounds)[runs // 2] for side in (0, 1))
        for place in range(len(rounds[0][0]))
    ]


def bench_ask_reads(rig):
    """Cold is the first run on a new mount, warm the third. The host's cache is warm in both."""
    for name, work in READS.items():
        rig.host("sh", "-ec", work, cwd=LINUX)
        script = timed(work, 3)
        cold, _, warm = compare(
            lambda: in_holdfast(rig, LINUX, script), lambda: in_bindfs(rig, LINUX, script)
        )
        yield Row(f"Approval root: {name}, cold", cold[0], "bindfs", cold[1], target="2x")
        yield Row(f"Approval root: {name}, warm", warm[0], "bindfs", warm[1], target="4x")


def bench_ask_floor(rig):
    script = timed(READS["compile"], 3)
    *_, (ours, native) = compare(
        lambda: in_holdfast(rig, LINUX, script),
        lambda: [int(ns) / 1e6 for ns in rig.host("sh", "-ec", script, cwd=LINUX).stdout.split()],
    )
    yield Row("Approval root: compile, beside its floor", ours, "native", native)


def bench_ask_open_floor(rig):
    """Each open is a round trip, since the gateway must see whether it is for writing."""
    program = """import os, time
paths = [f"{folder}/{name}" for folder, _, names in os.walk("drivers") for name in names]
for _ in range(3):
    start = time.monotonic_ns()
    for path in paths:
        os.close(os.open(path, os.O_RDONLY))
    print(time.monotonic_ns() - start)"""
    *_, (ours, opens) = compare(
        lambda: in_holdfast(rig, LINUX, timed(READS["rg over drivers/"], 3)),
        lambda: in_holdfast(rig, LINUX, shlex.join(["python3", "-c", program])),
    )
    yield Row("Approval root: warm rg, beside its floor", ours, "only the opens", opens)


def bench_ask_writes(rig):
    source = LINUX / "include"
    script = timed(COPY.format(source=source), 1)
    flags = ("--ro", str(source), "--allow-path", "copy")
    [(ours, theirs)] = compare(
        lambda: in_holdfast(rig, rig.project, script, *flags),
        lambda: in_bindfs(rig, rig.project, script),
    )
    yield Row(
        "Approval root: copy and remove include/, granted", ours, "bindfs", theirs, target="1x"
    )


def bench_ask_walk(rig):
    """Hard links make the million files quickly; the gateway treats each name alike."""
    for folder in range(1000):
        first = rig.write(f"{folder}/0")
        for name in range(1, 1000):
            os.link(first, f"{first.parent}/{name}")
    session = Asking(rig)
    found = subprocess.run(
        [HOLDFAST, "resume", session.id, "--", "sh", "-c", "find . | wc -l"],
        env=rig.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    assert int(found.stdout) == 1001001
    pid = gateway_pid(rig)
    yield Row(
        "File gateway's memory after a walk of a million files",
        pss_kb(pid) / 1024,
        unit="MB",
        target="bounded",
    )
    yield Row(
        "File gateway's descriptors after that walk",
        len(list(Path(f"/proc/{pid}/fd").iterdir())),
        unit="",
        target="bounded",
    )
