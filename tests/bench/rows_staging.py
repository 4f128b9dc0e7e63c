"""Listing, applying and checkpointing changes."""

import itertools
import os
import shutil
import time

from harness import LINUX, Row, command, medians
from rig import HOLDFAST
from rows_review import EDIT


def bench_thousand(rig):
    project, peer = rig.base / "ours", rig.base / "peer"
    for clone in (project, peer):
        rig.git("clone", "-q", "--shared", LINUX, clone)
    time.sleep(1)  # git rereads files that are as new as its index
    for clone in (project, peer):
        rig.git("status", cwd=clone)
    rig.sh(EDIT, "--name", "s", cwd=project)
    patch = rig.write(rig.base / "patch", rig("diff", "s").stdout)
    rig.git("apply", patch, cwd=peer)
    times = medians(
        command([HOLDFAST, "changes", "s"], rig.env, project),
        command(["git", "status"], rig.env, peer),
        runs=15,
    )
    yield Row("`changes`, 1,000 of 78,000 files", times[0], "git status", times[1], target="20x")
    rig.git("apply", "-R", patch, cwd=peer)

    def sample(forward, back, cwd):
        def once():
            os.sync()
            took = command(forward, rig.env, cwd)()
            rig.host(*back, cwd=cwd)
            return took

        return once

    revert = ["git", "apply", "-R", patch]
    times = medians(
        sample([HOLDFAST, "apply", "s", "--all"], [HOLDFAST, "undo", "s"], project),
        sample(["git", "apply", patch], revert, peer),
        sample(["sh", "-c", f"git apply {patch}; sync -f ."], revert, peer),
    )
    yield Row("`apply` of them, flushed and undoable", times[0], "git apply", times[1], target="2x")
    yield Row("The same, with the peer flushed too", times[0], "git apply, sync", times[2])


def bench_new_files(rig):
    make = "for d in $(seq 1000); do mkdir d$d; (cd d$d; seq 100 | split -l1 - file-); done"
    (source := rig.base / "source").mkdir()
    rig.host("sh", "-ec", make, cwd=source)
    rig.sh(make, "--name", "s")

    def ours():
        os.sync()
        took = command([HOLDFAST, "apply", "s", "--all"], rig.env, rig.project)()
        rig("undo", "s")
        return took

    def theirs():
        os.sync()
        took = command(["sh", "-c", "rsync -a source/ copy; sync -f copy"], rig.env, rig.base)()
        shutil.rmtree(rig.base / "copy")
        return took

    times = medians(ours, theirs, runs=2)
    yield Row("`apply` of 100,000 new files", times[0], "rsync -a, sync", times[1], target="1x")


def bench_checkpoint(rig):
    rig.sh("", "--name", "s", cwd=LINUX)
    (upper,) = rig.state.glob("sessions/*/layers/0/upper")
    labels = itertools.count()

    def sample():
        label = f"c{next(labels)}"
        for n in range(100):  # as the agent would; a run of its own would take a checkpoint first
            (upper / f"file{n}").write_text(f"{label} {n}\n" * 500)
        return command([HOLDFAST, "checkpoint", "s", label], rig.env, LINUX)()

    yield Row(
        "A checkpoint of 100 changed files", medians(sample, runs=15)[0], target="under 10 ms"
    )
    for _ in range(1000):
        sample()
    yield Row("The same after 1,000 checkpoints", medians(sample, runs=15)[0], target="under 10 ms")
