"""The Agent pane: programs look and behave as in a bare terminal."""

import hashlib
import sys

import pytest
from rig import need_program, wait_for
from tmux_rig import PREFIX, Terminal, holdfast_terminal

# The pane of an 80x24 workbench: all of the width, under two rows and above one.
PANE = (80, 21)
PANE_TOP = 2

RECORDER = r"""
import os, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode() + b"ready\r\n")
with open("/tmp/typed", "wb", buffering=0) as typed:
    while True:
        typed.write(os.read(0, 65536))
"""


def attach(hf, *command, **options):
    return holdfast_terminal(hf, "run", "--", *command, **options)


def typed(hf):
    return hf.inside("last", "cat /tmp/typed 2>/dev/null || :", text=False).stdout


def visible(rows):
    """Without what nobody can see: the ink of blank cells, and one step of green."""

    def tint(color):
        return (0, 0, color[2]) if isinstance(color, tuple) and color[:2] == (0, 1) else color

    rows = [[cell._replace(fg=tint(cell.fg), bg=tint(cell.bg)) for cell in row] for row in rows]
    return [
        [
            cell
            if cell.text.strip() or cell.attrs & {"reverse", "underline", "strike"}
            else (" ", cell.bg)
            for cell in row
        ]
        for row in rows
    ]


def assert_same_cells(bare, pane):
    def rows():
        return visible(bare.cells()), visible(pane.cells()[PANE_TOP : PANE_TOP + PANE[1]])

    try:
        wait_for(lambda: (both := rows())[0] == both[1], "the two screens to agree")
    except AssertionError:
        for theirs, ours in zip(*rows()):
            assert ours == theirs, bare.text() + pane.text()


def test_every_key_but_the_prefix_reaches_the_agent(hf):
    with attach(hf, sys.executable, "-c", RECORDER, "") as screen:
        screen.wait("\nready")
        screen.type("q?2é\033[13;2u\r\n\x03\x1a\x0c\033[A\033x\033[99;5u")
        screen.keys(PREFIX, PREFIX, "Escape")
        expected = "q?2é\033[13;2u\r\n\x03\x1a\x0c\033[A\033x\x03\x1c\033".encode()
        wait_for(lambda: len(typed(hf)) >= len(expected))
        assert typed(hf) == expected


def test_a_large_paste_is_bracketed_and_triggers_no_key(hf):
    text = "a line of q, d and y\n" * 50_000
    with attach(hf, sys.executable, "-c", RECORDER, "\033[?2004h") as screen:
        screen.wait("\nready")
        screen.keys(PREFIX)
        screen.paste("\x1cd" + text)
        expected = ("\033[200~d" + text.replace("\n", "\r") + "\033[201~").encode()
        digest = hashlib.sha256(expected).hexdigest()
        wait_for(lambda: digest in hf.inside("last", "sha256sum /tmp/typed").stdout, "the paste")


def test_mouse_and_focus_reach_a_program_that_asks(hf):
    with attach(hf, sys.executable, "-c", RECORDER, "\033[?1000;1006;1004h") as screen:
        screen.wait("\nready")
        screen.click(4, PANE_TOP + 1)
        screen.type("\033[O")
        wait_for(lambda: typed(hf).endswith(b"\033[<0;5;2M\033[<0;5;2m\033[O"))


def test_a_resize_reaches_the_program(hf):
    script = "trap 'stty size' WINCH; stty size; while :; do read line; done"
    with attach(hf, "sh", "-c", script) as screen:
        screen.wait("\n21 80")
        screen.resize(160, 50)
        screen.wait("46 122", "Sessions")
        screen.keys(PREFIX, "z")
        screen.wait("47 160")


def test_scrollback_is_searched_and_copied(hf):
    with attach(hf, "sh", "-c", "seq -f 'row %g' 500; exec cat") as screen:
        screen.wait("row 500")
        screen.keys(PREFIX, "/")
        screen.type("row 123\r")
        screen.wait("row 124", "scrollback")
        screen.keys("V", "j", "y")
        screen.wait("Copied 2 lines", "row 500")
        assert screen.clipboard().splitlines() == ["row 123", "row 124"]


def test_the_wheel_scrolls_and_typing_returns(hf):
    with attach(hf, "sh", "-c", "seq -f 'row %g' 100; exec cat") as screen:
        screen.wait("row 100")
        screen.type("\033[<64;5;5M" * 10)
        x, y = screen.find("row 55")
        screen.type(f"\033[<0;1;{y + 1}M\033[<32;3;{y + 2}M\033[<0;3;{y + 2}m")
        wait_for(lambda: screen.clipboard() == "row 55\nrow")
        screen.type("hello")
        screen.wait("row 100\nhello")


def test_a_long_link_is_copied_whole(hf):
    link = "https://example.test/login?code=" + "0123456789" * 30
    with attach(hf, "sh", "-c", f"echo 'Open {link} now'; exec cat", size=(160, 50)) as screen:
        screen.wait("789 now")
        screen.keys(PREFIX, "u", "Enter")
        wait_for(lambda: screen.clipboard() == link, "the link")


def test_the_agent_sets_the_clipboard_only_with_a_yes(hf):
    script = "while read text; do printf '\\033]52;c;%s\\a' $(printf $text | base64); done"
    with attach(hf, "sh", "-c", script) as screen:
        screen.wait("Agent")
        screen.type("unwanted\r")
        screen.wait("Clipboard", "8 bytes")
        screen.keys(PREFIX, "n")
        screen.wait_gone("Clipboard")
        screen.type("wanted\r")
        screen.wait("Clipboard", "6 bytes")
        assert screen.clipboard() == ""
        screen.keys(PREFIX, "y")
        wait_for(lambda: screen.clipboard() == "wanted")


SAMPLER = (
    r"\033[1mbold\033[22;2mfaint\033[m\033[3;4mslanted\033[m\033[9mstruck\033[m\n"
    r"\033[7;31mreverse\033[m \033[38;5;208mindexed \033[48;2;10;20;30mtrue\033[m\n"
    r"日本語 e\314\201 😀 ╭─╮ %079d日\n\033[5;8r\033[8;1Ha\nb\nc\nd\ne\033[r\033[21;74Hthe end"
)


@pytest.mark.parametrize(
    "command, steps",
    [
        (("sh", "-c", f"printf '{SAMPLER}'; exec cat"), [("", "the end")]),
        (
            ("less", "-R", "sample.c"),
            [("", "line 1 "), (" ", "line 35"), ("/line 77\r", "line 88")],
        ),
        (
            ("vim", "-u", "DEFAULTS", "-i", "NONE", "-n", "--cmd", "set bg=dark", "sample.c"),
            [("", "line 1 "), ("\x06", "line 35"), (":vsplit\r:set number\rVjj", "VISUAL LINE")],
        ),
        (("htop", "--readonly"), [("", "Quit"), ("h", "CPU usage bar")]),
    ],
    ids=["sampler", "less", "vim", "htop"],
)
def test_programs_look_as_they_do_in_tmux(hf, command, steps):
    need_program(command[0])
    hf.write("sample.c", "".join(f"int n{i} = {i}; /* line {i} 日本 */\n" for i in range(200)))
    command = ("env", "TERM=xterm-256color", *command)
    with Terminal(hf, *command, size=PANE) as bare, attach(hf, *command) as pane:
        for keys, sign in steps:
            for screen in (bare, pane):
                if keys:
                    screen.type(keys)
                screen.wait(sign)
            if sign != "Quit":  # htop's list is of the processes that each can see
                assert_same_cells(bare, pane)
