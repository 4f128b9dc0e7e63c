"""Decisions in the review screen, through a real terminal."""

import pytest
from rig import wait_for
from tmux_rig import holdfast_terminal

LINES = "".join(f"line {n}\n" for n in range(1, 31))
TWO_HUNKS = "sed -i 's/^line 2$/two/; s/^line 28$/last\\nmore/' f"


def review(hf, session="last", **options):
    return holdfast_terminal(hf, "review", session, **options)


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_files_are_applied_discarded_and_brought_back(hf, size):
    hf.write("a", "old a\n")
    hf.write("b", "old b\n")
    hf.sh("echo new a >a; echo new b >b; echo new c >c")
    with review(hf, size=size) as screen:
        screen.wait("M a", "+1 -1", "A c", "-old a", "+new a", "3 files", "a apply", "? help")
        screen.keys("j", "a")
        screen.wait("Applied b.", "+new c")
        assert (hf.read("a"), hf.read("b")) == ("old a\n", "new b\n")
        screen.keys("d")
        screen.wait("Discarded c.", "1 file")
        screen.keys("u")
        screen.wait("Took back the last discard.", "+new c")
        screen.keys("u")
        screen.wait("3 files", "+new b")
        assert hf.read("b") == "old b\n"
        screen.keys("u")
        screen.wait("nothing to undo")
        screen.keys("?")
        screen.wait("Take the last decision back")
        screen.keys("q", "A")
        screen.wait("Apply 3 files?")
        screen.keys("y")
        screen.wait("No changes to review.")
        screen.keys("q")
        assert screen.status() == 0
    assert hf.changes() == {} and hf.read("c") == "new c\n"


def test_keys_typed_at_once_all_take_effect_before_leaving(hf):
    hf.sh("for name in a b c d; do echo $name >$name; done")
    with review(hf) as screen:
        screen.wait("4 files")
        screen.type("adjaq")
        assert screen.status() == 0
    assert sorted(path.name for path in hf.project.iterdir()) == ["a", "d"]
    assert hf.changes() == {"c": "added"}


def test_hunks_and_lines_are_decided_one_by_one(hf):
    hf.write("f", LINES)
    hf.sh(TWO_HUNKS)
    with review(hf) as screen:
        screen.wait("2 hunks")
        screen.keys("Enter", "a")
        screen.wait("Applied a hunk of f.", "hunk 1 of 1")
        applied = LINES.replace("line 2\n", "two\n")
        assert hf.read("f") == applied
        screen.keys("j", "j", "v", "d")
        screen.wait("Discarded 1 line of f.")
        screen.wait_gone("+more")
        screen.keys("k", "k", "k", "v", "a")
        screen.wait("No changed line is marked")
        screen.keys("Escape")
        screen.wait_gone("marked")
        screen.keys("a")
        screen.wait("No changes to review.")
        assert hf.read("f") == applied.replace("line 28\n", "last\n")
        screen.type("uuu")
        screen.wait("+two", "+more")
    assert hf.read("f") == LINES


def test_a_folder_is_decided_within_the_filter_and_flagged_files_need_their_own_yes(hf):
    hf.sh("mkdir d; echo 1 >d/a.c; echo 2 >d/b.c; echo 3 >d/c.h; echo evil >d/.envrc; echo 4 >z.c")
    with review(hf) as screen:
        screen.wait("Flagged:", "1 flagged")
        screen.keys("f", ".c", "Enter", "g", "a")
        screen.wait("Apply 2 files in d/ that the filter shows?")
        screen.keys("y")
        screen.wait("Applied 2 files")
        screen.keys("Escape")
        screen.wait("3 files")
        screen.keys("A")
        screen.wait("Apply 2 files?", "1 flagged change")
        screen.keys("y")
        screen.wait("+evil", "1 file ")
        screen.keys("a")
        screen.wait("This is flagged")
        screen.keys("Enter", "a", "n")
        screen.wait_gone("This is flagged")
        assert hf.changes() == {"d/.envrc": "added"}
        screen.keys("a", "y")
        screen.wait("No changes to review.")
    assert hf.read("d/.envrc") == "evil\n"


def test_conflicts_are_merged_or_given_to_one_side(hf):
    for name in "fgh":
        hf.write(name, LINES)
    hf.sh("sed -i 's/^line 2$/agent/' f g h")
    hf.write("f", LINES + "mine\n")
    for name in "gh":
        hf.write(name, LINES.replace("line 2\n", "mine\n"))
    with review(hf) as screen:
        screen.wait("Conflict:", "yours (-) with the agent's (+)", "-mine")
        screen.keys("c", "c")
        screen.wait("the original (-) with yours (+)", "+mine")
        screen.keys("a")
        screen.wait("Merge the two")
        screen.keys("m")
        screen.wait("Merged f.")
        screen.wait_gone("Conflict:")
        assert hf.read("f") == LINES + "mine\n"
        screen.keys("a")
        screen.wait("Applied f.", "-mine")
        screen.keys("m", "m")
        screen.wait("conflict markers", "+<<<<<<< host")
        screen.keys("u")
        screen.wait("Took back", "Conflict:")
        screen.keys("m", "t")
        screen.wait("Applied g.", "1 file")
        screen.keys("m", "y")
        screen.wait("No changes to review.")
    agents = LINES.replace("line 2\n", "agent\n")
    assert [hf.read("f"), hf.read("g")] == [agents + "mine\n", agents]
    assert "mine" in hf.read("h")


def test_an_edit_becomes_the_staged_version_and_a_failed_editor_changes_nothing(hf):
    hf.sh("echo draft >'$(touch owned).txt'")
    with review(hf, env={"EDITOR": "false"}) as screen:
        screen.wait("+draft")
        screen.keys("e")
        screen.wait("ended with status 1")
    with review(hf, env={"EDITOR": "sed -i s/draft/final/"}) as screen:
        screen.wait("+draft")
        screen.keys("e")
        screen.wait("Staged your edit", "+final")
        assert not list(hf.project.iterdir())
        screen.keys("a")
        screen.wait("No changes to review.")
    assert hf.read("$(touch owned).txt") == "final\n"
    assert not list(hf.state.glob("sessions/*/edit-*"))


def test_a_file_that_changes_under_the_reader_is_marked_and_not_applied(hf):
    session = hf.detach()
    with review(hf, session) as screen:
        screen.wait("They appear here")
        hf.inside(session, "echo first >a; echo other >b")
        screen.wait("+first", "2 files")
        hf.inside(session, "echo second >a")
        assert "+first" in screen.wait("Changed while you were reading")
        screen.keys("a", "r")
        screen.wait("+second")
        assert not (hf.project / "a").exists()
        hf.inside(session, "rm a")
        assert "+second" in screen.wait("No longer among the changes")
        screen.keys("a", "r")
        screen.wait("+other")
        assert not (hf.project / "b").exists()
        screen.keys("a")
        screen.wait("Applied b.")
    assert hf.read("b") == "other\n"


def test_what_review_showed_binds_a_later_apply(hf):
    hf.sh("echo seen >a", "--name", "s")
    with review(hf, "s") as screen:
        screen.wait("+seen")
        screen.keys("q")
        assert screen.status() == 0
    hf.inside("s", "echo unseen >a")
    hf("apply", "s", "--all", check=3)
    assert not (hf.project / "a").exists()


def test_commits_have_their_own_diffs_and_ignored_trees_one_row(hf):
    hf.write(".gitignore", "out/\n")
    hf.write("old", "content\n")
    hf.git_init()
    hf.sh(
        "echo one >a; mv old new; git add -A; git commit -qm 'Add a' -m 'The reason.'\n"
        "echo two >a; git commit -qam 'Change a'; mkdir -p out/x; touch out/x/1 out/x/2 out/3"
    )
    with review(hf, size=(160, 50)) as screen:
        text = screen.wait("▸ out/", "R new", "2 commits on main", "Change a")
        assert "x/" not in text
        screen.click(*screen.find("Add a"))
        screen.wait("The reason.", "Test <test@example.test>")
        screen.keys("Enter")
        screen.wait("+one", "R new")
        screen.keys("a")
        screen.wait("read-only")
        screen.keys("q", "A")
        screen.wait("Apply 5 files and 1 ref move?")
        screen.keys("y")
        screen.wait("No changes to review.")
    assert hf.git("log", "--format=%s").split("\n")[:2] == ["Change a", "Add a"]
    assert hf.git("status", "--porcelain") == ""


def test_a_ref_move_is_decided_on_its_own_row(hf):
    hf.git_init()
    hf.sh("git branch kept; git branch unwanted")
    with review(hf) as screen:
        screen.wait("refs/heads/kept", "unwanted")
        screen.keys("a")
        screen.wait("refs/heads/unwanted")
        screen.keys("d")
        screen.wait("No changes to review.")
    assert hf.git("branch", "--format=%(refname:short)").split() == ["kept", "main"]


def test_a_change_in_a_sparse_gigabyte_is_found(hf):
    with open(hf.write("disk"), "wb") as disk:
        disk.truncate(1 << 30)
    hf.sh(
        "truncate -s 1G new; printf hello | dd of=new bs=1 seek=900000000 conv=notrunc\n"
        "mv new disk"
    )
    with review(hf) as screen:
        screen.wait("Binary, 1G → 1G", "+35a4e900  68 65 6c 6c 6f")
        screen.resize(120, 30)
        wait_for(lambda: len(screen.text().splitlines()) == 30 and "? help" in screen.text())


def test_review_without_a_terminal_names_the_commands_to_use(hf):
    hf.sh("touch a")
    assert "holdfast changes" in hf("review", "last", check=1).stderr
