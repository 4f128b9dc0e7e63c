"""`holdfast diff`: git takes the patch and gets what the agent saw; a terminal gets only text."""

import os
import random
import shlex
import shutil

import pytest
from rig import HOLDFAST, need_program, snapshot
from tmux_rig import Terminal, holdfast_terminal


def files(root):
    """What a patch can carry: no directories, and of the permissions only "executable"."""
    return {
        path: (kind, mode & 0o100, content)
        for path, (kind, mode, content) in snapshot(root).items()
        if kind != "dir"
    }


def check_round_trip(hf, script, *flags):
    """The patch turns the project into what the script makes of a copy. Returns the patch."""
    native = hf.base / "native"
    shutil.copytree(hf.project, native, symlinks=True)
    hf.host("sh", "-ec", script, cwd=native)
    hf.sh(script)
    patch = hf("diff", *flags, "last", text=False).stdout
    hf.git("apply", "--check", input=patch, text=False)
    hf.git("apply", input=patch, text=False)
    assert files(hf.project) == files(native)
    return patch


def test_every_kind_of_change_goes_through_git_apply_and_back(hf):
    noise = random.Random(1).randbytes(1_300_000)
    for name in ("edit", "gone", "moved", "tool", "to-link", "to-dir", "dir/only", "emptied"):
        hf.write(name, f"{name}\n" * 9)
    hf.write("no-newline", "a\nb")
    hf.write("latin", b"caf\xe9\r\nna\xefve\r\n")
    hf.write("large.bin", b"\0" + noise)
    hf.write("gone.bin", b"\0\1\2")
    hf.write("was-empty")
    (hf.project / "link").symlink_to("edit")
    (hf.project / "to-file").symlink_to("edit")
    hf.git_init()
    before = files(hf.project)
    patch = check_round_trip(
        hf,
        r"""
        sed -i 5d edit; rm gone gone.bin was-empty; mv moved dir2; chmod +x tool dir2
        rm to-link to-dir to-file; ln -s edit to-link; mkdir to-dir; echo x >to-dir/f
        echo y >to-file; rm -r dir; echo file >dir; ln -sfn elsewhere link; : >emptied; : >empty
        printf 'a\nx\nb\n' >no-newline; printf 'caf\351\nna\357ve\r\n' >latin
        printf tail >>large.bin; printf 'a\0b' >new.bin; chmod +x new.bin""",
    )
    assert b"rename from moved\nrename to dir2\n" in patch
    hf.git("apply", "-R", input=patch, text=False)
    assert files(hf.project) == before


def test_any_name_goes_through_git_apply(hf):
    names = [
        "a b",
        "-n",
        "new\nline",
        "tab\t",
        'quote"\\',
        "日本語",
        "\x1b[2J",
        os.fsdecode(b"\xff"),
        "a b/c d",
        " ",
        "b/x",
    ]
    script = ""
    for index, name in enumerate(names):
        for role in ("edit", "gone", "mode", "from", "bin"):
            hf.write(f"{role}/{name}.", f"{role} {index}\n")
        word = shlex.quote(f"{name}.")
        script += (
            f"echo more >>edit/{word}; rm gone/{word}; chmod +x mode/{word}\n"
            f"mv from/{word} from/{word}2; printf '\\0' >>bin/{word}; : >edit/{word}0\n"
        )
    check_round_trip(hf, script)


@pytest.mark.parametrize("context", ["1", "3"])
def test_random_edits_go_through_git_apply(hf, context):
    dice = random.Random(context)
    lines = [b"a\n", b"b\n", b"\n", b"}\n", b"-- c\n", b"++ d\n", b"\\ e\r\n", b"@@ \xff\n"]
    for index in range(150):
        old = dice.choices(lines, k=dice.randrange(40))
        new = [line for kept in old for line in dice.choice([[kept]] * 9 + [[], [kept, b"new\n"]])]
        hf.write(f"f{index}", b"".join(old) + dice.choice([b"", b"", b"z"]))
        hf.write(f".next/f{index}", b"".join(new) + dice.choice([b"", b"", b"z"]))
    check_round_trip(hf, "cp .next/* .", "--unified", context)


def test_text_hunks_are_those_of_git(hf):
    body = "".join(
        f"int f{n}(void)\n{{\n    one();\n\n    two();\n    return {n};\n}}\n\n" for n in range(9)
    )
    hf.write("a.c", body)
    hf.git_init()
    patch = check_round_trip(hf, r"sed -i 's/return 2/return 22/; /f6/i void g(void)\n{\n}\n' a.c")
    expected = [line for line in hf.git("diff").splitlines() if not line.startswith("index ")]
    assert patch.decode().splitlines() == expected


def test_what_git_would_refuse_is_a_comment_and_is_named(hf):
    other = hf.write(hf.base / "other" / "notes", "old\n")
    hf.git_init()
    hf.sh(
        f"echo evil >.git/hooks/pre-commit; echo new >{other}; mkdir empty; echo ok >a",
        "--cow",
        other.parent,
    )
    done = hf("diff", "last")
    assert "# +evil\n" in done.stdout and f"# +++ b/{other}\n" in done.stdout
    assert "'git apply' will not make" in done.stderr and "and 2 more" in done.stderr
    hf.git("apply", input=done.stdout)
    assert hf.read("a") == "ok\n" and not (hf.project / ".git/hooks/pre-commit").exists()


def test_paths_select_and_stat_counts(hf):
    hf.write("src/a", "1\n2\n")
    hf.git_init()
    hf.sh(r"printf '1\n3\n4\n' >src/a; echo x >top; printf '\0' >bin")
    assert "top" not in hf("diff", "last", "a", cwd=hf.project / "src").stdout
    assert hf("diff", "--stat", "last").stdout == (
        " bin   |    Bin 0B -> 1B\n"
        " src/a |      3 ++-\n"
        " top   |      1 +\n"
        " 3 files changed, 3 insertions(+), 1 deletion(-)\n"
    )
    assert "nope" in hf("diff", "last", "nope", check=1).stderr
    assert "takes a number" in hf("diff", "-U", "-1", "last", check=2).stderr
    assert "always" in hf("diff", "--color", "pink", "last", check=2).stderr
    assert "No space" in hf.host("sh", "-c", f"{HOLDFAST} diff last >/dev/full", check=1).stderr


def test_a_version_that_diff_did_not_show_is_not_applied(hf):
    hf.sh("echo seen >a", "--name", "s")
    hf("diff", "s")
    hf.inside("s", "echo unseen >a")
    hf("diff", "--stat", "s")
    hf("apply", "s", "--all", check=3)
    hf("diff", "s")
    hf("apply", "s", "--all")
    assert hf.read("a") == "unseen\n"


def test_a_terminal_gets_colours_and_no_control_byte_of_the_agent(hf):
    hf.write("a", "keep this word\n")
    hf.sh("echo 'keep this \x1b]0;owned\x07' >a; echo x >'b\x1b[2J'")
    with holdfast_terminal(hf, "diff", "--no-pager", "last") as screen:
        x, y = screen.find(r"+keep this \e]0;owned\x07")
        assert screen.status() == 0 and r"b/b\e[2J" in screen.text()
        row = screen.cells()[y]
        assert row[1].fg == 2 and "reverse" not in row[1].attrs and "reverse" in row[11].attrs
        assert screen.ask("pane_title") != "owned"
    with holdfast_terminal(hf, "diff", "last", env={"NO_COLOR": "1", "PAGER": "missing"}) as screen:
        x, y = screen.find("+keep")
        assert screen.cells()[y][x].fg is None


def test_long_output_is_paged_and_leaving_early_is_no_error(hf):
    need_program("less")
    hf.sh("seq 200000 >a")
    with holdfast_terminal(hf, "diff", "last") as screen:
        assert "+200000" not in screen.wait("+1\n", "\n:")
        screen.keys("q")
        assert screen.status() == 0
    with Terminal(hf, "sh", "-c", f"{HOLDFAST} diff last | head -1") as screen:
        assert screen.status() == 0 and "holdfast:" not in screen.text()
