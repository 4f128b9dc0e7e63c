"""Apply, discard and undo on a session that has ended."""

import itertools
import os
import random
import shlex
import shutil
import subprocess

import pytest

from editing import populate, random_script, seen_inside, seen_on_host
from rig import HOLDFAST, snapshot, supervisor_of, wait_for

SEEDS = range(int(os.environ.get("HOLDFAST_TEST_SEEDS", "12")))


def native_result(hf, script):
    native = hf.base / "native"
    shutil.copytree(hf.project, native, symlinks=True)
    hf.host("sh", "-ec", script, cwd=native)
    return native


def row(hf, path):
    return next(change for change in hf.json("changes", "last") if change["path"] == path)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_apply_as_native_ones_and_undo_to_the_start(hf, seed):
    populate(hf, seed)
    start, script = snapshot(hf.project), random_script(seed, 40)
    native = native_result(hf, script)
    hf.sh(script, "--name", "s")
    assert snapshot(hf.project) == start
    staged = hf.changes()
    hf("apply", "s", "--all")
    assert snapshot(hf.project) == snapshot(native) and hf.changes() == {}
    hf("undo", "s")
    assert snapshot(hf.project) == start and hf.changes() == staged
    hf("discard", "s", "--all")
    assert seen_inside(hf, "s") == seen_on_host(hf) and hf.changes() == {}
    hf("undo", "s")
    assert seen_inside(hf, "s") == seen_on_host(hf, native)
    assert snapshot(hf.project) == start


@pytest.mark.parametrize("seed", SEEDS)
def test_random_decisions_one_by_one_all_undo(hf, seed):
    populate(hf, seed)
    start, dice = snapshot(hf.project), random.Random(seed)
    hf.sh(random_script(seed, 40), "--name", "s")
    inside = seen_inside(hf, "s")
    for _ in range(12):
        if staged := sorted(hf.changes()):
            path = dice.choice(staged)
            done = hf(dice.choice(("apply", "discard")), "s", path, check=None)
            assert done.returncode == 3 or path not in hf.changes(), done.stderr
    while (done := hf("undo", "s", check=None)).returncode != 1:
        assert done.returncode == 0, done.stderr
    assert snapshot(hf.project) == start and seen_inside(hf, "s") == inside


def test_every_pair_of_types_at_one_path(hf):
    makers = {
        "absent": ":",
        "file": "echo $0 >$1",
        "dir": "mkdir $1; echo $0 >$1/$0",
        "empty": "mkdir $1",
        "link": "ln -s $0 $1",
    }
    pairs = list(itertools.product(makers, repeat=2))
    for old, new in pairs:
        hf.host("sh", "-c", makers[old], "old", f"{old}-{new}")
    script = "".join(
        f"rm -rf {old}-{new}; sh -c '{makers[new]}' new {old}-{new}\n" for old, new in pairs
    )
    start, native = snapshot(hf.project), native_result(hf, script)
    hf.sh(script)
    assert hf.changes()["file-link"] == "type" and hf.changes()["absent-empty/"] == "added"
    hf("apply", "last", "--all")
    assert snapshot(hf.project) == snapshot(native)
    hf("undo")
    assert snapshot(hf.project) == start


def test_a_replaced_directory_lists_its_old_files_and_keeps_later_ones(hf):
    hf.write("d/old", "1")
    hf.write("d/other", "2")
    hf.sh("rm -r d; mkdir d; touch d/new")
    hf.write("d/later", "3")
    assert hf.changes() == {"d/new": "added", "d/old": "deleted", "d/other": "deleted"}
    hf("discard", "last", "d/old")
    assert hf.changes() == {"d/new": "added", "d/other": "deleted"}
    hf("apply", "last", "--all")
    assert sorted(os.listdir(hf.project / "d")) == ["later", "new", "old"]


def test_nothing_is_written_through_a_link(hf):
    elsewhere = hf.write(hf.base / "elsewhere/kept").parent
    (hf.project / "l").symlink_to(elsewhere)
    hf.write("d/f", "old")
    hf.sh("rm l; mkdir l; echo x >l/f; echo new >d/f")
    hf("apply", "last", "l/f", check=3)
    shutil.rmtree(hf.project / "d")
    (hf.project / "d").symlink_to(elsewhere)
    hf("apply", "last", "--all", "--take", "agent", check=3)
    assert os.listdir(elsewhere) == ["kept"] and hf.read("l/f") == "x\n"


def test_modes_times_and_special_files(hf):
    hf.write("tool", "t")
    hf.write("touched", "t")
    hf.sh(
        "chmod +x tool; touch touched; mkdir locked; echo x >locked/f; chmod 555 locked;"
        "mkfifo pipe; echo x >setuid; chmod 4755 setuid; echo x >closed; chmod 0 closed"
    )
    assert hf.changes() == {
        "tool": "mode",
        "locked/f": "added",
        "pipe": "added",
        "setuid": "added",
        "closed": "added",
    }
    said = hf("apply", "last", "--all", check=3).stderr
    assert "pipe: still staged: a FIFO" in said and "set-id bit is dropped" in said
    modes = {
        name: (hf.project / name).stat().st_mode & 0o7777 for name in ("locked", "setuid", "closed")
    }
    assert modes == {"locked": 0o555, "setuid": 0o755, "closed": 0}
    assert os.listxattr(hf.project / "tool") == []
    hf("undo")
    assert sorted(os.listdir(hf.project)) == ["tool", "touched"]
    hf("rm", "--force", "last")
    assert os.listdir(hf.state / "sessions") == []


def test_attributes_holes_and_hard_links_survive_or_are_named(hf):
    os.link(hf.write("one", "1\n"), hf.project / "two")
    hf.sh(
        "echo x >tagged; setfattr -n user.note -v kept tagged; truncate -s 1G sparse;"
        "echo 2 >>one"
    )
    assert "other hard links" in hf("apply", "last", "--all").stderr
    assert os.getxattr(hf.project / "tagged", "user.note") == b"kept"
    assert (hf.project / "sparse").stat().st_blocks < 100


def test_any_name_is_listed_safely_and_applied_exactly(hf):
    names = ["a b", "new\nline", "-n", os.fsdecode(b"\xff"), "日本語", "\x1b[2J", "*"]
    hf.sh("".join(f"echo x >./{shlex.quote(name)}\n" for name in names))
    listed = hf("changes", "last").stdout
    assert "\x1b" not in listed and len(listed.splitlines()) == len(names)
    assert "/w==" in [change.get("path_base64") for change in hf.json("changes", "last")]
    for count, name in enumerate(reversed(names), 1):
        hf("apply", "last", "--", name)
        assert len(os.listdir(hf.project)) == count
    assert sorted(os.listdir(hf.project)) == sorted(names)


def test_paths_start_where_the_user_stands(hf):
    hf.write("src/keep")
    hf.git_init()
    hf.sh("mkdir src/deep; echo x | tee top src/a src/deep/b src/deep/c", "--name", "s")
    assert "matches 'top'" in hf("apply", "s", "a", "top", cwd=hf.project / "src", check=1).stderr
    hf("apply", "s", "deep", cwd=hf.project / "src")
    hf("apply", "s", "top", cwd=hf.base)
    assert hf.changes("s") == {"src/a": "added"}
    hf("apply", "s", check=2)
    hf("discard", "s", "--all", "top", check=2)


def test_another_root_is_spelled_whole(hf):
    notes = hf.write(hf.base / "other/notes", "old\n")
    hf.sh(f"echo new >{notes}; echo x >a", "--cow", notes.parent)
    assert hf.changes() == {"a": "added", str(notes): "modified"}
    hf("apply", "last", notes)
    assert notes.read_text() == "new\n" and hf.changes() == {"a": "added"}


@pytest.mark.parametrize(
    "host_edit", ["cp -p d/a ../was; echo bbb >d/a; touch -r ../was d/a", "rm d/a", "mv d e"]
)
@pytest.mark.parametrize("when", ["during", "after"])
def test_an_edit_on_both_sides_is_a_conflict(hf, host_edit, when):
    hf.write("d/a", "aaa\n")
    job = hf.start("run", "--", "sh", "-c", "echo ccc >d/a; echo x >b; echo done; read _")
    job.stdout.readline()
    if when == "after":
        job.communicate("\n")
    hf.host("sh", "-c", host_edit)
    if when == "during":
        job.communicate("\n")
    before = snapshot(hf.project)
    assert row(hf, "d/a")["conflict"] and not row(hf, "b")["conflict"]
    assert "--merge" in hf("apply", "last", "--all", check=3).stderr
    assert snapshot(hf.project, skip=("b",)) == before and hf.read("b") == "x\n"
    hf("apply", "last", "--all", "--take", "agent")
    assert hf.read("d/a") == "ccc\n"
    hf("undo")
    assert snapshot(hf.project, skip=("b",)) == before


@pytest.mark.parametrize("in_git", [False, True])
def test_conflicts_merge_unless_they_overlap(hf, in_git):
    lines = "".join(f"{n}\n" for n in range(20))
    for name in ("apart", "same", "binary"):
        hf.write(name, lines + "\0" * (name == "binary"))
    if in_git:
        hf.git_init()
    hf.sh("sed -i s/^2$/agent/ apart same binary")
    hf.host("sh", "-c", "sed -i s/^17$/host/ apart binary; sed -i s/^2$/host/ same")
    hf("diff", "last")
    hf("apply", "last", "--all", "--merge", check=3)
    assert hf.read("apart") == lines.replace("\n2\n", "\nagent\n").replace("17", "host")
    assert sorted(hf.changes()) == ["binary", "same"] and "agent" not in hf.read("same")
    hf("merge", "last", "same", "--markers")
    assert "+<<<<<<<" in hf("diff", "last", "same").stdout
    hf("apply", "last", "binary", "--take", "host")
    assert sorted(hf.changes()) == ["same"]


def test_a_file_that_was_only_touched_is_no_conflict_and_hides_no_edit(hf):
    hf.write("a", "old\n")
    hf.write("b", "old\n")
    hf.sh("touch a; echo new >b", "--name", "s")
    hf.write("a", "mine\n")
    hf.write("b", "old\n")
    assert hf.changes() == {"b": "modified"} and hf.inside("s", "cat a").stdout == "mine\n"
    hf("apply", "s", "--all")
    assert (hf.read("a"), hf.read("b")) == ("mine\n", "new\n")


def test_undo_leaves_what_the_user_edited_since(hf):
    hf.write("a", "old\n")
    hf.sh("echo agent | tee a b")
    hf("apply", "last", "--all")
    hf.write("a", "mine!\n")
    assert "a: left as it is: changed since" in hf("undo", check=3).stderr
    assert hf.read("a") == "mine!\n" and not (hf.project / "b").exists()
    assert "nothing to undo" in hf("undo", check=1).stderr


def test_two_applies_of_one_file_undo_in_turn_and_what_was_shown_stays_shown(hf):
    hf.write("a", "old\n")
    hf.sh("echo one >a", "--name", "s")
    hf("apply", "s", "a")
    hf.inside("s", "echo two >a")
    hf("diff", "s")
    for decision in ("discard", "apply"):
        hf(decision, "s", "a")
        hf("undo", "s")
    hf("undo", "s")
    assert hf.read("a") == "old\n"
    hf("apply", "s", "a")
    assert hf.read("a") == "two\n"


def test_discard_after_an_apply_keeps_the_applied_version(hf):
    hf.sh("echo one >a", "--name", "s")
    hf("apply", "s", "a")
    hf.inside("s", "echo two >>a")
    assert hf.changes() == {"a": "modified"}
    hf("discard", "s", "a")
    assert hf.read("a") == hf.inside("s", "cat a").stdout == "one\n"


def test_another_sessions_apply_is_a_host_edit(hf):
    hf.write("a", "old\n")
    for name in ("one", "two"):
        hf.sh(f"echo {name} >a", "--name", name)
    both = [
        subprocess.Popen([HOLDFAST, "apply", name, "--all"], env=hf.env) for name in ("one", "two")
    ]
    statuses = [job.wait() for job in both]
    assert sorted(statuses) == [0, 3] and hf.read("a") == ("one\n", "two\n")[statuses.index(0)]


@pytest.mark.parametrize(
    "script, path",
    [
        ("echo x >.git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("git config core.fsmonitor evil", ".git/config"),
        (
            "mkdir sub; git init -q sub; echo x >sub/.git/hooks/post-merge",
            "sub/.git/hooks/post-merge",
        ),
        ("echo x >.envrc", ".envrc"),
        ("mkdir .vscode; echo {} >.vscode/tasks.json", ".vscode/tasks.json"),
        ("echo {} >.mcp.json", ".mcp.json"),
        ("echo x >.holdfast.ini", ".holdfast.ini"),
        ("ln -s /etc/passwd out", "out"),
        ("rm untracked", "untracked"),
        ("git checkout -q edited", "edited"),
    ],
)
def test_a_flagged_change_needs_its_own_yes(hf, script, path):
    hf.write("edited", "committed\n")
    hf.write("clean", "committed\n")
    hf.git_init()
    hf.write("edited", "uncommitted\n")
    hf.write("untracked", "mine\n")
    hf.sh(script + "; rm clean; ln -s edited in")
    assert [c["path"] for c in hf.json("changes", "last") if c["flagged"]] == [path]
    assert "--flagged" in hf("apply", "last", "--all", check=3).stderr
    assert list(hf.changes()) == [path]
    hf("apply", "last", path)
    hf("undo")
    hf("apply", "last", "--all", "--flagged")
    assert hf.changes() == {}


def test_ignored_trees_fold_by_the_hosts_rules_and_lose_nothing(hf):
    hf.write(".gitignore", "build/\n")
    hf.git_init()
    hf.sh("echo hidden/ >>.gitignore; mkdir build hidden; touch build/1 build/2 hidden/1 hidden/2")
    assert hf("changes", "last").stdout.splitlines() == [
        "M .gitignore",
        "> build/  (2 changes)",
        "A hidden/1",
        "A hidden/2",
    ]
    assert len(hf.changes()) == 5


@pytest.mark.parametrize(
    "edit",
    [
        "echo mine >d/a",
        "echo mine >d/new",
        "mv d e",
        "echo mine >gone/later",
        "rm gone/x",
        "mv d e; ln -s e d",
        "{} discard s many/7",
        "{} resume s -- rm d/a",
        "{} restore s start",
    ],
)
def test_a_second_look_at_many_changes_misses_nothing(hf, edit):
    hf.write("d/a", "old\n")
    hf.write("gone/x")
    hf.sh("echo x | tee d/a d/new; rm -r gone; mkdir many; cd many; touch $(seq 60)", "--name", "s")
    recall = "sessions/*/stage/recall-0"
    wait_for(lambda: hf.changes() and any(hf.state.glob(recall)), "the scan to be kept")
    hf.host("sh", "-ec", edit.format(HOLDFAST))
    recalled = hf.json("changes", "s")
    for path in hf.state.glob(recall):
        path.unlink()
    assert recalled == hf.json("changes", "s")


def test_directories_2000_deep(hf):
    hf(
        "run",
        "--",
        "python3",
        "-c",
        "import os\nfor _ in range(2000): os.mkdir('deep'); os.chdir('deep')\nopen('f', 'w')",
    )
    assert list(hf.changes()) == ["deep/" * 2000 + "f"]
    hf("apply", "last", "--all")
    assert hf.host("find", ".", "-name", "f", "-printf", "%d").stdout == "2001"
    hf("undo")
    assert os.listdir(hf.project) == []


def test_an_interrupted_session_is_reviewed_and_applied(hf):
    hf.write("a", "old\n")
    session = hf.detach(command=("sh", "-c", "echo new >a; exec sleep 600"))
    wait_for(hf.changes)
    os.kill(supervisor_of(hf, session), 9)
    wait_for(lambda: hf.json("status", session)["state"] == "interrupted")
    hf("apply", session, "--all")
    assert hf.read("a") == "new\n" and hf.changes() == {}
    hf("undo")
    assert hf.read("a") == "old\n" and hf.changes() == {"a": "modified"}


def test_a_tree_deeper_than_any_path_is_applied_undone_and_discarded(hf):
    dig = """import os
for _ in range(500):
    open('f', 'w'); os.mkdir('directory'); os.chdir('directory')
"""
    count = "find . -name f | wc -l"
    hf("run", "--", "python3", "-c", dig)
    for words, on_host, staged in (
        ("apply --all", 500, 0),
        ("undo", 0, 501),
        ("discard --all", 0, 0),
    ):
        hf(*words.split(), "last")
        assert (int(hf.host("sh", "-c", count).stdout), len(hf.changes())) == (on_host, staged)
