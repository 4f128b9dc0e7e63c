"""Checkpoints, forks, exported sessions and housekeeping."""

import json
import os
import struct
import subprocess

import pytest

from editing import populate, random_script, seen_inside
from rig import HOLDFAST, SOURCE, Rig, need_program, snapshot, wait_for


def labels(hf, session="s"):
    return [row["label"] for row in hf.json("checkpoints", session)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HOLDFAST_TEST_SEEDS", "6"))))
def test_restore_and_fork_give_the_exact_tree_of_random_edits(hf, seed):
    populate(hf, seed)
    start, states = snapshot(hf.project), {}
    hf.sh("", "--name", "s")
    for label in "xyz":
        hf.inside("s", random_script(f"{label} {seed}", 20))
        hf("checkpoint", "s", label)
        states[label] = seen_inside(hf, "s"), hf.json("changes", "s")
    for label in "xzy":
        hf("restore", "s", label)
        assert (seen_inside(hf, "s"), hf.json("changes", "s")) == states[label]
    hf("undo", "s")
    hf("fork", "s", "now2")
    hf("fork", "s", "then", "--from", "x")
    for session, label in (("s", "z"), ("now2", "z"), ("then", "x")):
        assert (seen_inside(hf, session), hf.json("changes", session)) == states[label]
    assert snapshot(hf.project) == start


def test_any_two_states_compare(hf):
    hf.write("a", "old\n")
    hf.write("gone", "gone\n")
    hf.sh("echo one >a; echo same >b", "--name", "s")
    hf("checkpoint", "s", "first turn")
    hf.inside("s", "echo two >a; rm gone")
    turn = hf("compare", "s", "first turn").stdout
    assert "-one\n+two\n" in turn and "-gone\n" in turn and "same" not in turn
    hf("fork", "s", "other", "--from", "first turn")
    hf.inside("other", "echo three >a")
    assert "-two\n+three\n" in hf("compare", "s", "now", "other").stdout
    hf("apply", "s", "--all")
    assert "-old\n+one\n" in hf("compare", "s", "start", "first turn").stdout


def test_a_quiet_agent_gets_a_checkpoint_and_is_restarted_by_a_restore(hf):
    hf.write(".gitignore", "build/\n")
    hf.git_init()
    hf.detach("--name", "s")
    hf.inside("s", "echo one >a; mkdir build; echo one >build/out")
    first = wait_for(lambda: labels(hf), "an automatic checkpoint")[0]
    assert hf.events("s", "files")[0]["paths"] == ["a"]
    hf.inside("s", "echo two | tee a build/out")
    assert "started the agent again" in hf("restore", "s", first).stdout
    assert hf.json("status", "s")["state"] == "running"
    assert hf.inside("s", "cat a build/out").stdout == "one\ntwo\n"
    hf("undo", "s")
    assert hf.inside("s", "cat a").stdout == "two\n"


def test_a_restore_never_overwrites_what_was_applied_or_edited_since(hf):
    hf.write("a", "old\n")
    hf.sh("echo one >a", "--name", "s")
    hf("checkpoint", "s", "one")
    hf("discard", "s", "a")
    hf.write("a", "mine\n")
    hf("restore", "s", "one")
    hf("apply", "s", "--all", check=3)
    assert hf.read("a") == "mine\n"


def test_commits_and_the_home_go_with_a_fork(hf):
    hf.git_init()
    hf.sh("echo note >~/n; git commit -q --allow-empty -m Agent", "--name", "s")
    hf("fork", "s", "f")
    hf("rm", "--force", "s")
    assert hf.inside("f", "cat ~/n; git log -1 --format=%s").stdout == "note\nAgent\n"


def test_content_is_stored_once_and_damage_is_found_before_any_change(hf):
    hf.sh("head -c 200000 /dev/urandom >a; cp a b", "--name", "s")
    for label in "xyz":
        hf("checkpoint", "s", label)
    large = [
        p for p in hf.state.glob("sessions/*/checkpoints/content/*") if p.stat().st_size > 9999
    ]
    assert len(large) == 1
    hf.inside("s", "echo later >a")
    large[0].chmod(0o600)
    large[0].write_bytes(bytes(200000))
    assert "damaged" in hf("restore", "s", "x", check=1).stderr
    assert hf.inside("s", "cat a").stdout == "later\n"


@pytest.mark.parametrize(
    "words, complaint",
    [
        (("checkpoint", "s", "taken"), "already"),
        (("checkpoint", "s", "a/b"), "no '/'"),
        (("checkpoint", "s", "now"), "meaning"),
        (("restore", "s", "../latest"), "no checkpoint"),
        (("fork", "s", "s"), "exists"),
        (("fork", "s", "f", "--from", "nope"), "no checkpoint"),
    ],
)
def test_bad_labels_and_names(hf, words, complaint):
    hf.sh("echo x >a", "--name", "s")
    hf("checkpoint", "s", "taken")
    assert complaint in hf(*words, check=1).stderr
    assert [session["name"] for session in hf.json("list")] == ["s"]


@pytest.mark.parametrize("seed", range(4))
def test_an_exported_session_replays_and_reviews_elsewhere(hf, seed):
    populate(hf, seed)
    hf.sh(random_script(seed, 40) + "echo the-output", "--name", "s", "--env", "KEY=made-up-secret")
    exported = hf("export", "s", text=False).stdout
    other = Rig()
    try:
        other("import", "-", "--name", "s", input=exported, text=False)
        assert other("diff", "s").stdout == hf("diff", "s").stdout != ""
        assert other("replay", "s").stdout == "the-output\n" and other.events("s") == hf.events("s")
        assert labels(other) == labels(hf)
        assert "git apply" in other("apply", "s", "--all", check=1).stderr
        other("resume", "s", check=125)
        other.host("grep", "-r", "made-up-secret", other.state, check=1)
    finally:
        other.close()


def frame(data):
    packed = (
        subprocess.run(
            ["zstd", "-c", f"--stream-size={len(data)}"], input=data, capture_output=True
        ).stdout
        if data
        else b""
    )
    return struct.pack(">II", len(packed), len(data)) + packed


def entry(area, path, mode, content):
    head = json.dumps({"area": area, "layer": 0, "path": path, "mode": mode})
    return frame(head.encode()) + frame(content) + frame(b"")


def test_an_import_writes_nothing_outside_its_session(hf):
    need_program("zstd")
    start = b"holdfast session 1\n" + frame(b'{"project": "/p", "layers": ["/p"]}')
    link = str(hf.project).encode()
    good = entry("agent", "f", 0o104755, b"x")
    for bad in (
        entry("host", "../../../../../../project/x", 0o100644, b"x"),
        entry("agent", str(hf.project / "x"), 0o100644, b"x"),
        entry("session", "policy.json", 0o100644, b"{}"),
        entry("session", "output/l", 0o120777, link),
        entry("host", "l", 0o120777, link) + entry("host", "l/x", 0o100644, b"x"),
        entry("agent", "l", 0o120777, link) + entry("agent", "l/x", 0o100644, b"x"),
        good[:-9],
    ):
        hf("import", "-", input=start + bad + frame(b""), text=False, check=1)
    assert os.listdir(hf.project) == os.listdir(hf.state / "sessions") == []
    hf("import", "-", "--name", "s", input=start + good + frame(b""), text=False)
    assert hf.changes("s") == {"f": "added"}
    assert "not a file from" in hf("import", SOURCE / "CMakeLists.txt", check=1).stderr


def test_gc_frees_by_age_and_size_but_keeps_work(hf):
    hf.sh("true")
    hf.sh("echo x >a", "--name", "work")
    for name in ("old", "new"):
        hf.sh("head -c 1000000 /dev/urandom >~/big", "--name", name)
    hf.detach("--name", "live")

    def left():
        return sorted(session["name"] or "" for session in hf.json("list", "--all"))

    assert {s["name"]: s["disk_bytes"] for s in hf.json("list")}["old"] > 1000000
    hf("gc", "--older-than", "0s", "--dry-run")
    hf("gc")
    assert left() == ["live", "new", "old", "work"]
    hf("gc", "--max-size", "1600K")
    assert left() == ["live", "new", "work"]
    assert "unapplied" in hf("gc", "--older-than", "0s").stdout
    assert left() == ["live", "work"]
    hf("gc", "--older-than", "0s", "--force")
    assert left() == ["live"]
    assert hf.host("sh", "-c", f"{HOLDFAST} gc --max-size lots", check=2).stderr
