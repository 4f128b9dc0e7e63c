"""Starting a sandbox, working in it, and having many."""

import json
import os
import shutil

from harness import LINUX, Row, command, medians, pss_kb, timed
from rig import HOLDFAST, children_of, supervisor_of, wait_for

SESSIONS = int(os.environ.get("HOLDFAST_BENCH_SESSIONS", "2000"))


def bubblewrap(rig, project, *flags):
    """The same namespaces and mounts. It gets no seccomp filter, and keeps no record."""
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for count, mount in enumerate(rig.json("policy", "--mounts", *flags, cwd=project)):
        kind, target = mount["access"], mount["path"]
        layer = rig.base / f"layer{count}"
        if kind == "cow":
            for name in ("upper", "work"):
                (layer / name).mkdir(parents=True, exist_ok=True)
            words += ["--overlay-src", target, "--overlay", layer / "upper", layer / "work", target]
        elif kind == "private" or kind == "hide" and os.path.isdir(target):
            words += [{"/proc": "--proc", "/dev": "--dev"}.get(target, "--tmpfs"), target]
        elif kind == "hide":
            words += ["--ro-bind", "/dev/null", target]
        elif kind == "link":
            words += ["--symlink", mount["source"], target]
        elif kind == "ro":
            words += ["--ro-bind", mount.get("source", target), target]
        elif kind == "rw":
            layer.mkdir(exist_ok=True)
            words += ["--bind", layer, target]
    return [*words, "--chdir", project]


def bench_launch(rig):
    rig.write("a.c")
    rig.git_init()
    for work, project, flags, target in (
        ("a small project", rig.project, (), "2x"),
        ("78,000 files", LINUX, (), "2x"),
        ("Claude Code's profile", rig.project, ("--profile", "claude"), "1x"),
    ):
        times = medians(
            command([HOLDFAST, "run", *flags, "--", "true"], rig.env, project),
            command([*bubblewrap(rig, project, *flags), "true"], rig.env, project),
            runs=200,
            rest_s=0.02,
        )
        yield Row(
            f"Launch to exit of `true`, {work}", times[0], "bubblewrap", times[1], target=target
        )


def bench_floor(rig):
    """What the kernel takes for the namespaces alone, and with the project's overlay."""
    upper, work = (rig.base / name for name in ("upper", "work"))
    upper.mkdir()
    work.mkdir()
    overlay = ("--overlay-src", rig.project, "--overlay", upper, work, rig.project)
    launches = (
        [HOLDFAST, "run", "true"],
        ["unshare", "--map-root-user", "-mnpiuCf", "true"],
        ["bwrap", "--unshare-all", "--bind", "/", "/", *overlay, "true"],
    )
    times = medians(*(command(w, rig.env, rig.project) for w in launches), runs=200, rest_s=0.02)
    yield Row("Launch, beside its floor", times[0], "seven empty namespaces", times[1])
    yield Row("The same", times[0], "those and one overlay", times[2])


def inside_and_out(rig, work, script, project, target, *flags, runs=5):
    rig.detach("--name", "s", *flags, cwd=project)
    native = rig.base / "native"
    if project != LINUX:
        shutil.copytree(project, native, symlinks=True)
    times = medians(
        command([HOLDFAST, "resume", "s", "--", "sh", "-ec", script], rig.env, project),
        command(["sh", "-ec", script], rig.env, LINUX if project == LINUX else native),
        runs=runs,
    )
    return Row(work, times[0], "native", times[1], target=target)


def bench_build(rig):
    rig.host(
        "sh",
        "-ec",
        f"git -C {LINUX} archive HEAD tools/lib tools/build tools/include tools/scripts "
        "tools/arch scripts/kconfig scripts/dtc | tar x",
    )
    script = (
        "cd scripts; for n in 1 2; do ls kconfig/[cemsu]*.c dtc/*.c dtc/libfdt/*.c | grep -v "
        "'conf.c\\|yaml\\|fdt[gp]' | xargs -P2 -I@ cc -O2 -w -Idtc/libfdt -c @ -o @.o; done"
    )
    yield inside_and_out(rig, "A C build, with every command logged", script, rig.project, "0.97x")


def bench_filter(rig):
    script = "dd if=/dev/zero of=/dev/null bs=1 count=2000000 status=none"
    yield inside_and_out(rig, "4 million one-byte calls under seccomp", script, rig.project, "")


def bench_git_status(rig):
    yield inside_and_out(rig, "`git status`, 78,000 files", "git status", LINUX, "0.95x", runs=15)


def bench_git_floor(rig):
    """The third run on each mount, timed from within."""
    script = timed("git --no-optional-locks status", 3)
    ours, theirs = medians(
        lambda: int(rig.sh(script, cwd=LINUX).stdout.split()[2]) / 1e6,
        lambda: int(rig.host(*bubblewrap(rig, LINUX), "sh", "-ec", script).stdout.split()[2]) / 1e6,
        runs=5,
    )
    yield Row("`git status`, beside its floor", ours, "bubblewrap's overlay", theirs)


def bench_npm(rig):
    for package in range(30):
        for n in range(100):
            rig.write(f"packs/p{package}/lib/f{n}.js", f"exports.n = {n};\n" * 50)
        rig.write(
            f"packs/p{package}/package.json",
            json.dumps({"name": f"p{package}", "version": "1.0.0"}),
        )
    rig.write("package.json", "{}")
    rig.host(
        "sh",
        "-ec",
        "npm pack ./packs/*; rm -r packs; npm install --offline *.tgz; rm -r node_modules",
    )
    yield inside_and_out(
        rig,
        "Offline `npm install`, 3,000 files",
        "npm ci --offline --no-audit",
        rig.project,
        "0.95x",
    )


def family_pss_kb(pid):
    own = open(f"/proc/{pid}/comm").read().startswith("holdfast")
    return own * pss_kb(pid) + sum(map(family_pss_kb, children_of(pid)))


def bench_memory(rig):
    session = rig.detach(cwd=LINUX)
    wait_for(
        lambda: any(
            path.stat().st_size > 9 << 20 for path in rig.state.glob("sessions/*/stage/survey-0")
        )
    )
    rig.inside(session, "sleep 1")
    yield Row(
        "One session's own processes, on 78,000 files",
        family_pss_kb(supervisor_of(rig, session)) / 1024,
        unit="MB",
        target="under 4 MB",
    )


def bench_many(rig):
    sessions = [rig.detach(command=("sleep", "900")) for _ in range(SESSIONS)]
    sample = [family_pss_kb(supervisor_of(rig, session)) for session in sessions[::50]]
    yield Row(
        f"Each of {SESSIONS:,} live sessions",
        sum(sample) / len(sample) / 1024,
        unit="MB",
        target="under 2 MB",
    )
    yield Row("`list` of them", medians(command([HOLDFAST, "list"], rig.env, rig.project))[0])
    rig("stop")
