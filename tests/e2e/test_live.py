"""Decisions and the user's own edits, while the agent runs."""

import os
import random
import shutil

import pytest

from editing import LISTING, populate, random_edit, random_script, seen_on_host
from rig import snapshot, wait_for

SEEDS = range(int(os.environ.get("HOLDFAST_TEST_SEEDS", "8")))


class Agent:
    """A shell in a live session, which keeps its directory and its open files between steps."""

    def __init__(self, hf):
        self.job = hf.start("run", "--name", "s", "--", "sh")
        self("umask 022")

    def __call__(self, script):
        self.job.stdin.write(f"{script}\necho '<done>'\n")
        self.job.stdin.flush()
        return "".join(iter(self.job.stdout.readline, "<done>\n"))

    def sees(self, script, expected):
        try:
            wait_for(lambda: self(f"({script}) 2>/dev/null") == expected)
        except AssertionError:
            assert self(script) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_model_of_live_decisions_and_host_edits_beside_a_writer(hf, seed):
    """The agent edits `its`, the user `mine`, and a writer appends to a file it holds open."""
    for root in ("its", "mine"):
        (hf.project / root).mkdir()
        hf.host("sh", "-c", random_script(f"{root} {seed}", 30), cwd=hf.project / root)
    model = hf.base / "model"
    shutil.copytree(hf.project, model, symlinks=True)
    agent, dice = Agent(hf), random.Random(seed)
    agent(
        "mkdir log; (exec >log/lines; n=0; until [ -e /tmp/stop ]; do echo $((n += 1));"
        "sleep .005; done) &"
    )
    listing = LISTING.replace("-name .git", "-name log")
    for _ in range(14):
        step = dice.choice(("agent", "agent", "host", "apply", "discard", "undo"))
        if step in ("agent", "host"):
            root = "its/" if step == "agent" else "mine/"
            script = "".join(f"({random_edit(dice, (root,))}) 2>/dev/null\n" for _ in range(5))
            agent(script) if step == "agent" else hf.host("sh", "-c", script, check=None)
            hf.host("sh", "-c", script, cwd=model, check=None)
        elif any(path.startswith("its/") for path in hf.changes("s")):
            before = snapshot(hf.project / "its")
            verb = dice.choice(("apply", "discard")) if step == "undo" else step
            hf(verb, "s", "its")
            if verb == "apply":
                assert snapshot(hf.project / "its") == snapshot(model / "its")
            if step == "undo":
                hf("undo", "s")
            if step != "apply":
                assert snapshot(hf.project / "its") == before
            if step == "discard":
                shutil.rmtree(model / "its")
                shutil.copytree(hf.project / "its", model / "its", symlinks=True)
        agent.sees(listing, seen_on_host(hf, model))
    agent("touch /tmp/stop; wait")
    assert not [path for path in hf.changes("s") if path.startswith("mine/")]
    hf("apply", "s", "--all")
    lines = hf.read("log/lines").split()
    assert lines == [str(n + 1) for n in range(len(lines))]
    assert snapshot(hf.project, skip=("log",)) == snapshot(model)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_paths_pass_back_and_forth(hf, seed):
    """After each apply the user edits what the agent made, and neither sees a conflict."""
    populate(hf, seed)
    agent = Agent(hf)
    for turn in range(3):
        # A new name shows at once. An edit of this staged file shows only with all before it.
        agent(random_script(f"agent {seed} {turn}", 12) + "echo agent >turn")
        wanted = agent(LISTING)
        hf("apply", "s", "--all")
        assert seen_on_host(hf) == wanted
        hf.host("sh", "-c", random_script(f"host {seed} {turn}", 8))
        hf.write("turn", f"{turn}\n")
        agent.sees("cat turn", f"{turn}\n")
        assert agent(LISTING) == seen_on_host(hf) and hf.changes("s") == {}


def test_a_save_shows_inside_and_is_the_next_baseline(hf):
    hf.write("d/a", "one\n")
    agent = Agent(hf)
    agent("cd d; ls; cat a; ls b 2>/dev/null")
    hf.host("sh", "-c", "echo two >d/new; mv d/new d/a; echo b >d/b")
    agent.sees("cat a; ls", "two\na\nb\n")
    agent("echo three >>a")
    assert [(c["path"], c["conflict"]) for c in hf.json("changes", "s")] == [("d/a", False)]
    hf("apply", "s", "--all")
    assert hf.read("d/a") == "two\nthree\n"


def test_a_save_never_replaces_the_agents_work_and_can_be_merged(hf):
    lines = "".join(f"{n}\n" for n in range(20))
    hf.write("a", lines)
    agent = Agent(hf)
    agent("sed -i s/^2$/agent/ a")
    wait_for(lambda: any(hf.state.glob("sessions/*/stage/survey-0")), "the survey")
    hf.changes("s")
    hf.write("a", lines.replace("17", "host"))
    hf.write("marker", "x\n")
    agent.sees("cat marker", "x\n")
    assert "agent" in agent("cat a") and hf.json("changes", "s")[0]["conflict"]
    hf("apply", "s", "a", "--merge")
    assert (
        hf.read("a") == agent("cat a") == lines.replace("\n2\n", "\nagent\n").replace("17", "host")
    )


def test_an_open_file_cannot_reach_the_host_after_its_apply(hf):
    agent = Agent(hf)
    agent("exec 3>a; echo one >&3")
    hf("apply", "s", "a")
    agent("echo two >&3")
    assert hf.read("a") == "one\n" and hf.changes("s") == {"a": "modified"}


def test_a_write_through_a_mapping_after_the_diff_is_not_applied(hf):
    job = hf.start(
        "run",
        "--name",
        "s",
        "--",
        "python3",
        "-uc",
        (
            "import mmap; f = open('a', 'w+b', 0); f.write(b'....'); m = mmap.mmap(f.fileno(), 4)\n"
            "m[:] = b'good'; print(); input(); m[:] = b'evil'; print(); input()"
        ),
    )
    job.stdout.readline()
    assert "+good" in hf("diff", "s").stdout
    job.stdin.write("\n")
    job.stdin.flush()
    job.stdout.readline()
    hf("apply", "s", "--all", check=3)
    assert not (hf.project / "a").exists()


def test_the_sandbox_keeps_its_branch_when_the_host_switches(hf):
    hf.write("a", "main\n")
    hf.git_init()
    hf.host(
        "sh",
        "-ec",
        "git checkout -qb other; echo other >a; git commit -qam Other;" "git checkout -q main",
    )
    agent = Agent(hf)
    hf.git("checkout", "-q", "other")
    wait_for(lambda: any("switched branch" in e["text"] for e in hf.events("s", "say")))
    assert agent("git branch --show-current; git log --format=%s") == "main\nStart\n"
    agent("echo x >b; git add b; git commit -qm Agent")
    assert "switched branch" in hf("changes", "s").stderr
    hf("apply", "s", "--all")
    assert hf.git("branch", "--show-current") == "other\n"
    assert hf.git("log", "--format=%s", "main") == "Agent\nStart\n"


KINDS = {
    "absent": ":",
    "file": "echo $0 >$1",
    "dir": "mkdir -p $1/sub; echo $0 >$1/$0; echo $0 >$1/sub/$0; echo $0 >$1/same",
    "empty": "mkdir $1",
    "link": "ln -s $0 $1",
}


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("host_kind", KINDS)
def test_whatever_the_host_puts_at_a_path_the_agents_work_stays(hf, host_kind, live):
    pairs = [(old, new) for old in KINDS for new in KINDS]

    def script(author, kind_of):
        return "".join(
            f"rm -rf {old}-{new}; sh -c '{KINDS[kind_of(old, new)]}' {author} {old}-{new}\n"
            for old, new in pairs
        )

    work = "(grep -rlx agent .; find . -lname agent) | sort"
    hf.host("sh", "-ec", script("old", lambda old, _: old))
    agent = Agent(hf)
    before = agent(script("agent", lambda _, new: new) + work)
    if not live:
        agent.job.communicate()
    hf.host("sh", "-ec", script("host", lambda *_: host_kind) + "echo x >marker")
    if live:
        agent.sees("cat marker", "x\n")
        assert agent(work) == before
        agent.job.communicate()
    assert hf.inside("s", work).stdout == before and before.count("\n") == 25
    on_host = snapshot(hf.project)
    hf("apply", "s", "--all", check=None)
    applied = snapshot(hf.project)
    assert all(applied.get(p) == it for p, it in on_host.items() if it[2] in (b"host\n", b"host"))


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_of_the_same_paths_on_both_sides_lose_neither(hf, seed, live):
    populate(hf, seed)
    agent, start = Agent(hf), snapshot(hf.project)
    agent(random_script(f"agent {seed}", 20))
    written = [p for p, kind in hf.changes("s").items() if kind != "deleted" and p[-1] != "/"]
    work = "".join(f"readlink {path} || cat {path}; " for path in written) + ":"
    before = agent(work)
    if not live:
        agent.job.communicate()
    hf.host("sh", "-c", random_script(f"host {seed}", 12) + "echo x >marker")
    if live:
        agent.sees("cat marker", "x\n")
    assert hf.inside("s", work).stdout == before

    on_host = snapshot(hf.project)
    edited = {p: it for p, it in on_host.items() if it[0] != "dir" and it != start.get(p)}
    hf("apply", "s", "--all", check=None)
    assert edited.items() <= snapshot(hf.project).items()
    hf("undo", "s", check=None)
    assert snapshot(hf.project) == on_host and hf.inside("s", work).stdout == before
    hf("discard", "s", "--all", check=None)
    assert hf.changes("s") == {}
    if live:
        agent.sees(LISTING, seen_on_host(hf))
        agent.job.communicate()
    assert hf.inside("s", LISTING).stdout == seen_on_host(hf)
