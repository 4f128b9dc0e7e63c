"""The agent's commits and ref moves, and what applying them does to the host's repository."""

import hashlib
import os

import pytest

from rig import snapshot

COMMIT = "echo agent >>a; echo new >n; git rm -q gone; git add -A; git commit -qm Agent"


@pytest.fixture
def repo(hf):
    for name in ("a", "b", "gone", "sub/s"):
        hf.write(name, f"{name}\n")
    hf.git_init()
    return hf


def subjects(hf, ref="HEAD", **options):
    return hf.git("log", "--format=%s", ref, **options).split()


def assert_sound(hf, status="", **options):
    assert hf.git("status", "--porcelain", **options) == status
    assert hf.host("git", "fsck", "--strict", "--no-dangling", **options).stderr == ""


def moves(hf):
    return [
        (move["ref"], move["kind"], [commit["subject"] for commit in move["commits"]])
        for move in hf.json("commits", "s")
    ]


def test_commits_are_shown_applied_and_undone(repo):
    before = snapshot(repo.project, skip=())
    repo.sh(
        COMMIT + "; echo more >>a; git commit -qam Again; git tag -am Release v1", "--name", "s"
    )
    assert snapshot(repo.project, skip=()) == before
    assert repo.changes() == {"a": "modified", "gone": "deleted", "n": "added"}
    assert moves(repo)[0] == ("refs/heads/main", "advanced", ["Again", "Agent"])
    shown = repo("commits", "s", "-p").stdout
    assert shown.index("+more") < shown.index("    Agent") < shown.index("+agent")
    repo("apply", "s", "--all")
    assert subjects(repo) == ["Again", "Agent", "Start"] and repo.git("describe") == "v1\n"
    assert_sound(repo)
    repo.git("diff-index", "--quiet", "HEAD")
    assert moves(repo) == [] and "holdfast" in repo.git("reflog", "-1")
    repo("undo", "s")
    assert subjects(repo) == ["Start"] and repo.git("tag") == ""
    assert_sound(repo)
    assert moves(repo)[0][2] == ["Again", "Agent"]


def test_looking_around_is_no_change(repo):
    repo.sh("touch a; git status; git log; git gc -q")
    assert repo.json("list") == []


def test_the_users_index_and_stash_stay(repo):
    repo.host("sh", "-ec", "echo stashed >>b; git stash -q")
    repo.sh(COMMIT, "--name", "s")
    repo.host("sh", "-ec", "echo staged >>b; git add b; echo unstaged >>b")
    repo("apply", "s", "--all")
    assert subjects(repo) == ["Agent", "Start"] and repo.git("stash", "list").count("\n") == 1
    assert_sound(repo, "MM b\n")


@pytest.mark.parametrize(
    "obstacle",
    [
        "echo mine >>b; git commit -qam Mine",
        "git commit -q --amend -m Mine",
        "git update-index --chmod=+x a",
        "git update-index --split-index",
    ],
)
def test_a_branch_that_cannot_advance_leaves_the_commits_on_their_own(repo, obstacle):
    repo.sh(COMMIT, "--name", "s")
    repo.host("sh", "-ec", obstacle)
    mine, index = repo.git("rev-parse", "main"), repo.git("ls-files", "-s")
    assert "holdfast/s" in repo("apply", "s", "--all").stderr
    assert (repo.git("rev-parse", "main"), repo.git("ls-files", "-s")) == (mine, index)
    assert subjects(repo, "holdfast/s") == ["Agent", "Start"] and moves(repo) == []
    repo("undo", "s")
    assert repo.git("branch", "--list", "holdfast/*") == ""


def test_a_discarded_file_keeps_its_commit_off_the_branch(repo):
    repo.sh(COMMIT, "--name", "s")
    repo("discard", "s", "n")
    repo("apply", "s", "--all")
    assert subjects(repo) == ["Start"] and subjects(repo, "holdfast/s") == ["Agent", "Start"]


def test_commits_wait_for_a_file_that_is_still_staged(repo):
    repo.sh("echo x >.envrc; " + COMMIT, "--name", "s")
    assert "waiting for --all" in repo("apply", "s", "a").stderr
    repo("apply", "s", "--all", check=3)
    assert subjects(repo) == ["Start"] and subjects(repo, "holdfast/s") == ["Agent", "Start"]
    repo("apply", "s", "--all", "--flagged")
    assert subjects(repo) == ["Agent", "Start"]
    assert_sound(repo)


def test_a_new_branch_is_checked_out(repo):
    repo.sh("git checkout -qb topic/x; " + COMMIT, "--name", "s")
    repo("apply", "s", "--all")
    assert repo.git("branch", "--show-current") == "topic/x\n" and subjects(repo, "main") == [
        "Start"
    ]
    assert_sound(repo)
    repo("undo", "s")
    assert repo.git("branch") == "* main\n"
    assert_sound(repo)


@pytest.mark.parametrize(
    "script",
    ["git reset -q --hard HEAD~", "git commit -q --amend -m Changed", "git branch -qD old"],
)
@pytest.mark.parametrize("packed", [False, True])
def test_losing_commits_is_flagged(repo, script, packed):
    repo.host("sh", "-ec", "echo 2 >>a; git commit -qam Second; git branch old")
    if packed:
        repo.git("gc", "-q")
    refs = repo.git("show-ref")
    repo.sh(script, "--name", "s")
    assert [move["flagged"] for move in repo.json("commits", "s")] == [True]
    assert "--flagged" in repo("apply", "s", "--all", check=3).stderr
    assert repo.git("show-ref") == refs
    repo("apply", "s", "--all", "--flagged")
    assert repo.git("show-ref") == repo.inside("s", "git show-ref").stdout != refs
    assert_sound(repo)
    repo("undo", "s")
    assert repo.git("show-ref") == refs


def test_discard_takes_commits_back_inside_and_undo_returns_them(repo):
    repo.sh("git checkout -qb topic; " + COMMIT, "--name", "s")
    assert "unapplied" in repo("rm", "s", check=1).stderr
    repo("discard", "s", "--all")
    assert moves(repo) == []
    assert repo.inside("s", "git branch; git status --porcelain").stdout == "* main\n"
    repo("undo", "s")
    assert repo.inside("s", "git log --format=%s; git status -s").stdout == "Agent\nStart\n"


def test_stashes_and_detached_commits_are_never_lost(repo):
    repo.sh(
        "echo s >>b; git stash -q; git checkout -q --detach; git commit -q --allow-empty -m Lone",
        "--name",
        "s",
    )
    assert [move[:2] for move in moves(repo)] == [("HEAD", "kept"), ("stash@{0}", "kept")]
    repo("apply", "s", "--all")
    assert subjects(repo, "holdfast/s")[0] == "Lone"
    assert repo.git("show", "holdfast/s-2:b") == "b\ns\n" and repo.git("stash", "list") == ""


@pytest.mark.parametrize("init", ["--object-format=sha1", "--object-format=sha256"])
def test_gc_inside_on_either_hash_and_a_first_commit(hf, init):
    hf.write(hf.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.test\n")
    hf.git("init", "-qb", "main", init)
    hf.sh(
        "for n in 1 2 3; do seq 5000 | sed s/^$n$/x/ >f; git add f; git commit -qm C$n; done;"
        "git gc -q --aggressive --prune=now",
        "--name",
        "s",
    )
    hf("apply", "s", "--all")
    assert subjects(hf) == ["C3", "C2", "C1"]
    assert_sound(hf)


@pytest.mark.parametrize("layout", ["worktree", "submodule", "subdirectory", "nested"])
def test_other_layouts(repo, layout):
    where, flags, status = repo.project / "sub", (), ""
    if layout == "worktree":
        repo.git("worktree", "add", "-q", where := repo.base / "linked")
    elif layout == "submodule":
        repo.git("clone", "-q", ".", origin := repo.base / "origin")
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, "module")
        repo.git("commit", "-qm", "Module")
        where, status = repo.project / "module", " M module\n"
    elif layout == "nested":
        repo.git("clone", "-q", ".", where := repo.project / "nested")
        flags, status = ("--project", repo.project), "?? nested/\n"
    else:
        flags = ("--project", where)
    repo.sh("echo x >new; git add -A; git commit -qm Agent", "--name", "s", *flags, cwd=where)
    repo("apply", "s", "--all")
    assert subjects(repo, cwd=where) == ["Agent", "Start"]
    assert_sound(repo, cwd=where)
    assert_sound(repo, status)


def test_a_repository_cloned_inside_arrives_whole(repo):
    repo.sh(
        "git clone -q --no-hardlinks . copy; cd copy; git commit -q --allow-empty -m Inner",
        "--name",
        "s",
    )
    repo("apply", "s", "--all")
    assert subjects(repo, cwd=repo.project / "copy") == ["Inner", "Start"]
    assert_sound(repo, cwd=repo.project / "copy")


def test_an_lfs_pointer_brings_its_file(repo):
    oid = hashlib.sha256(b"large\n").hexdigest()
    store = f".git/lfs/objects/{oid[:2]}/{oid[2:4]}"
    repo.sh(
        f"mkdir -p {store}; echo large >{store}/{oid}; printf 'version https://git-lfs.github."
        f"com/spec/v1\\noid sha256:{oid}\\nsize 6\\n' >big; git add big; git commit -qm Big"
    )
    repo("apply", "last", "--all")
    assert repo.read(f"{store}/{oid}") == "large\n"


@pytest.mark.parametrize(
    "script, complaint",
    [
        (
            "echo x >n; git add n; git commit -qm X;"
            "o=.git/objects/$(git rev-parse :n | sed 's,..,&/,');"
            "chmod +w $o; cat .git/objects/$(git rev-parse :a | sed 's,..,&/,') >$o",
            "damaged",
        ),
        (
            "t=$(printf '040000 tree %s\\t.GIT\\n' $(git rev-parse HEAD:sub) | git mktree);"
            "git update-ref refs/heads/evil $(git commit-tree -m X $t)",
            "unsafe",
        ),
        ("printf %040d 7 >.git/refs/heads/main", "does not lead to a commit"),
    ],
)
def test_forged_objects_and_refs_never_reach_the_host(repo, script, complaint):
    before = snapshot(repo.project / ".git")
    repo.sh(script, "--name", "s")
    assert complaint in repo("apply", "s", "--all", "--flagged", check=3).stderr
    assert snapshot(repo.project / ".git") == before


def test_the_host_runs_nothing_and_keeps_its_repository(repo):
    trap = repo.base / "ran"
    repo.write(".git/hooks/reference-transaction", f"#!/bin/sh\ntouch {trap}\n", mode=0o755)
    repo.sh("git -c core.hooksPath=/none commit -q --allow-empty -m Agent", "--name", "s")
    repo("apply", "s", "--all")
    repo.sh("rm -rf .git", "--name", "wipe")
    assert "yours stays" in repo("changes", "wipe").stderr
    repo("apply", "wipe", "--all", "--flagged")
    assert subjects(repo) == ["Agent", "Start"] and not trap.exists()


def test_a_lock_of_the_users_git_is_respected(repo):
    repo.sh(COMMIT, "--name", "s")
    lock = repo.write(".git/index.lock")
    assert "another git process" in repo("apply", "s", "--all", check=3).stderr
    os.unlink(lock)
    repo("apply", "s", "--all")
    assert subjects(repo) == ["Agent", "Start"]


def test_a_commit_made_after_the_listing_is_not_applied(repo):
    repo.sh("git commit -q --allow-empty -m Seen", "--name", "s")
    repo("commits", "s")
    repo.inside("s", "git commit -q --allow-empty -m Unseen")
    repo("apply", "s", "--all", check=3)
    repo("commits", "s")
    repo("apply", "s", "--all")


def test_a_resumed_session_catches_up_once_its_commits_are_decided(repo):
    repo.sh(COMMIT, "--name", "s")
    repo("apply", "s", "--all")
    repo.host("sh", "-ec", "echo mine >>b; git commit -qam Mine")
    repo.inside("s", "echo again >>a; git add a")
    assert repo.inside("s", "git status -s; git commit -qm Again").stdout == "M  a\n"
    repo("apply", "s", "--all")
    assert subjects(repo) == ["Again", "Mine", "Agent", "Start"]
    assert_sound(repo)
