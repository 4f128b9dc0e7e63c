"""The workbench in a real terminal: running, reviewing, and managing sessions."""

import os
import re
import signal
import sys

import pytest
from rig import HOLDFAST, supervisor_of, wait_for
from tmux_rig import PREFIX, Terminal, holdfast_terminal

SHELL = ("env", "PS1=$ ", "sh")
WIDE = (160, 50)


def state(hf, session):
    return hf.json("status", session)["state"]


def test_a_run_lands_in_review_and_exits_with_the_commands_status(hf):
    hf.write("a.txt", "old\n")
    with holdfast_terminal(hf, "run", "--", *SHELL) as screen:
        screen.wait("$", "cow", "net:ask")
        screen.type("echo new >a.txt; exit 7\r")
        screen.wait("a.txt", "old", "new", "exit 7")
        assert hf.read("a.txt") == "old\n"
        screen.keys("a")
        wait_for(lambda: hf.read("a.txt") == "new\n")
        screen.wait("Applied")
        screen.keys("q")
        assert screen.status() == 7
        assert "still staged" not in screen.text()


def test_leaving_review_says_what_is_still_staged(hf):
    with holdfast_terminal(hf, "run", "--name", "quick", "--", "touch", "made") as screen:
        screen.wait("made", "apply")
        screen.keys("q")
        assert screen.status() == 0
        screen.wait("holdfast review quick")


@pytest.mark.parametrize("start", [":", "read line"])
def test_a_run_that_changes_nothing_leaves_its_output_behind(hf, start):
    script = f"{start}; seq 60; printf '\\033[31m%0100d\\033]0;title\\a\\n' 5; exit 3"
    with holdfast_terminal(hf, "run", "--", "sh", "-c", script) as screen:
        if start != ":":
            screen.wait("Agent")
            screen.keys("Enter")
        assert screen.status() == 3
        lines = screen.tmux("capture-pane", "-pJ", "-S", "-").split()
        assert lines[:61] == [*map(str, range(1, 61)), "5".zfill(100)]
        assert screen.cells()[screen.find("00005")[1]][0].fg == 1
        assert screen.ask("pane_title") != "title"


def test_typing_that_outlives_the_agent_is_not_taken_for_commands(hf):
    script = "echo x >f; stty raw; echo ready; head -c 1 >/dev/null"
    with holdfast_terminal(hf, "run", "--", "sh", "-c", script) as screen:
        screen.wait("ready")
        burst = [word for _ in range(20) for word in ("send-keys", "a", ";", "run", "-d.02", ";")]
        screen.tmux(*burst[:-1])
        screen.wait("apply")
        assert hf.changes() == {"f": "added"}


def test_detaching_leaves_the_session_for_any_number_of_terminals(hf):
    with holdfast_terminal(hf, "run", "--name", "kept", "--", *SHELL) as screen:
        screen.wait("$")
        screen.type("echo $((6 * 7))\r")
        screen.wait("42")
        screen.keys(PREFIX, "d")
        assert screen.status() == 0
        screen.wait("holdfast attach kept")
    with holdfast_terminal(hf, "attach", "kept") as small, holdfast_terminal(
        hf, "attach", "kept", size=WIDE
    ) as large:
        shown = "42"
        for n, (screen, size) in enumerate([(small, "21 80"), (large, "46 122")] * 2):
            # Attaching takes the size too, so both must have caught up.
            small.wait(shown)
            large.wait(shown)
            screen.type(f"echo {n}: $(stty size)\r")
            shown = f"{n}: {size}"
        small.wait(shown)


def test_the_form_starts_a_session_with_its_grants(hf):
    hf.write(hf.home / "my notes/todo", "buy milk\n")
    with holdfast_terminal(hf) as screen:
        screen.wait("None yet", "to start a session")
        screen.keys("Enter")
        screen.type("cat ~/my*/todo; touch x; sleep 600\t\tformed\t")
        screen.keys("Right", "Right", "Tab", "Right", "Right", "Tab", "Tab")
        screen.type("'~/my notes'\t\t\t--memroy 1G\r")
        screen.wait("'--memroy' is no option")
        screen.keys("C-u", "Enter")
        screen.wait("buy milk", "Read-only file system", "formed", "ro  net:none")
        screen.keys(PREFIX, "i")
        screen.wait("Policy of formed", "my notes")


def test_the_form_keeps_what_was_typed_when_the_launch_fails(hf):
    with holdfast_terminal(hf) as screen:
        screen.wait("None yet")
        screen.type("cno-such-agent --flag\r")
        screen.wait("no-such-agent --flag", "not found")
        assert hf.json("list") == []


def test_sessions_are_switched_paused_killed_and_removed(hf):
    for name in ("first", "second"):
        hf.detach("--name", name, command=("sh", "-c", f"echo I am {name} | tee mine; exec cat"))
    with holdfast_terminal(hf, size=WIDE) as screen:
        screen.wait("I am second")
        screen.keys("j")
        screen.wait("I am first", "A mine")
        screen.keys("p")
        screen.wait("paused", "r resume")
        assert (state(hf, "first"), state(hf, "second")) == ("paused", "running")
        screen.keys("r")
        screen.wait("p pause")
        screen.keys("X", "y")
        screen.wait("exit 137", "killed on request")
        screen.keys("D")
        screen.wait("Lose the changes of first?")
        screen.keys("n")
        assert hf.changes("first") == {"mine": "added"}
        screen.keys("D", "y")
        screen.wait("Removed", "I am second")
        assert [session["name"] for session in hf.json("list")] == ["second"]
        screen.keys("q")
        assert (screen.status(), state(hf, "second")) == (0, "running")


def test_an_ended_session_is_run_again(hf):
    hf.sh("echo run >>runs; echo total $(wc -l <runs)")
    with holdfast_terminal(hf) as screen:
        screen.wait("total 1")
        screen.keys("r")
        screen.wait("runs", "apply")
        screen.keys("1")
        screen.wait("total 2")


def test_a_shell_opens_beside_the_agent(hf):
    session = hf.detach(command=("sh", "-c", "echo shared >/tmp/note; echo the agent; exec cat"))
    with holdfast_terminal(hf, "attach", session, env={"SHELL": "/bin/sh"}) as screen:
        screen.wait("the agent")
        screen.keys(PREFIX, "s")
        screen.wait("2/2")
        screen.type("cat /tmp/note\r")
        screen.wait("\nshared")
        screen.keys(PREFIX, "Tab")
        screen.wait("1/2", "\nthe agent")
        screen.keys(PREFIX, "Tab")
        screen.wait("2/2", "\nshared")
        screen.type("exit\r")
        screen.wait("\nthe agent")


def test_a_command_beside_the_agent_ends_with_its_own_output_and_status(hf):
    session = hf.detach()
    with holdfast_terminal(hf, "resume", session, "--", *SHELL) as screen:
        screen.wait("2/2", "$")
        screen.type("echo $((6 * 7)); exit 5\r")
        assert screen.status() == 5
        screen.wait("\n42")
    assert state(hf, session) == "running"


def test_the_list_follows_other_sessions_and_rings_for_them(hf):
    report = "while read state; do printf '\\033]7501;state=%s\\a' $state; done"
    hf.detach("--name", "watched", command=("cat",))
    with holdfast_terminal(hf, "attach", "watched", size=WIDE) as screen:
        screen.wait("watched")
        hf.detach("--name", "other", command=("sh", "-c", report))
        with holdfast_terminal(hf, "attach", "other") as other:
            other.wait("Agent")
            for word in ("working", "idle"):
                other.type(word + "\r")
                screen.until(lambda text: re.search(rf"other +{word}", text), word)
        hf("kill", "other")
        hf.detach("--name", "ringer", command=("sh", "-c", "while sleep .2; do printf '\\a'; done"))
        screen.wait("ringer", "needs you")
        wait_for(lambda: screen.ask("window_bell_flag") == "1", "the bell")


def test_a_dead_supervisor_shows_as_interrupted(hf):
    session = hf.detach("--name", "doomed", command=("sh", "-c", "echo up; exec cat"))
    with holdfast_terminal(hf, "attach", session) as screen:
        screen.wait("\nup")
        os.kill(supervisor_of(hf, session), signal.SIGKILL)
        screen.wait("interrupted", "r resume")


def test_activity_lists_events_resources_and_processes(hf):
    session = hf.detach(command=("sh", "-c", "sleep 600 & wait"))
    with holdfast_terminal(hf, "attach", session, size=WIDE) as screen:
        screen.wait("Agent")
        screen.keys(PREFIX, "3")
        screen.wait("Events", "CPU", "Memory", "└ sleep 600", "▁")
        hf("pause", session)
        screen.until(lambda text: re.search(r":\d\d pause", text), "the event")
        screen.type("/nothing like it\r")
        screen.wait("No event matches")


def test_the_mouse_chooses_sessions_and_views(hf):
    for name in ("first", "second"):
        hf.detach("--name", name, command=("sh", "-c", f"echo I am {name} | tee {name}.txt; cat"))
    with holdfast_terminal(hf, size=WIDE) as screen:
        screen.wait("I am second")
        screen.click(*screen.find("first"))
        screen.wait("I am first")
        screen.click(*screen.find("A first.txt"))
        screen.wait("apply")
        screen.click(*screen.find("Activity"))
        screen.wait("Events")


def test_rebound_keys_work_and_show_in_the_hints(hf):
    settings = "[keys.agent]\nprefix = Ctrl-a\n[keys.workbench]\nquit = Q\n"
    hf.write(hf.home / ".config/holdfast/workbench.ini", settings)
    printed = hf("keys").stdout
    hf.write(hf.home / ".config/holdfast/workbench.ini", printed)
    assert hf("keys").stdout == printed
    with holdfast_terminal(hf, "attach", hf.detach()) as screen:
        screen.wait("Ctrl-a then", "Q quit")
        screen.keys("C-a", "?")
        screen.wait("Workbench, after Ctrl-a")
        screen.keys("q", "C-a", "Q")
        assert screen.status() == 0


def test_a_bad_binding_or_no_terminal_is_refused_clearly(hf):
    assert "needs a terminal" in hf(check=1).stderr
    hf.write(hf.home / ".config/holdfast/workbench.ini", "\n[keys.review]\nnothing = x\n")
    with holdfast_terminal(hf, size=WIDE) as screen:
        assert screen.status() == 1
        screen.wait("workbench.ini:3")


@pytest.mark.parametrize(
    "env, allowed",
    [
        ({}, lambda color: True),
        ({"COLORTERM": ""}, lambda color: isinstance(color, int)),
        ({"COLORTERM": "", "TERM": "screen"}, lambda color: color in range(16)),
        ({"NO_COLOR": "1"}, lambda color: False),
    ],
    ids=["24-bit", "256", "16", "none"],
)
def test_only_colours_that_the_terminal_has_are_used(hf, env, allowed):
    session = hf.detach(command=("sh", "-c", "printf '\\033[38;2;250;20;30mred'; exec cat"))
    with holdfast_terminal(hf, "attach", session, env=env) as screen:
        screen.wait("\nred")
        cells = screen.cells()
    assert all(c is None or allowed(c) for row in cells for x in row for c in (x.fg, x.bg))
    assert cells[2][0].fg == next(filter(allowed, [(250, 20, 30), 196, 9]), None)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGABRT", "SIGKILL"])
def test_the_terminal_is_restored_however_the_workbench_ends(hf, name):
    script = f'stty -g >../before; sh -c "echo \\$\\$ >../pid; exec {HOLDFAST}"'
    with Terminal(hf, "sh", "-c", script, env={"ASAN_OPTIONS": "handle_abort=0"}) as screen:
        screen.wait("None yet")
        modes = "alternate_on}#{mouse_any_flag}#{cursor_flag"
        assert screen.ask(modes) == "110"
        os.kill(int(hf.read("../pid")), getattr(signal, name))
        wait_for(lambda: screen.ask(modes) == "001", "the screen's modes")
        stty = ("stty", "-g", "-F", screen.ask("pane_tty"))
        assert hf.host(*stty).stdout == hf.read("../before")


def test_the_workbench_is_suspended_and_continued(hf):
    with Terminal(hf, "env", "PS1=$ ", "bash", "--norc") as screen:
        screen.type(HOLDFAST + "\r")
        screen.wait("None yet")
        screen.keys("C-z")
        screen.wait("Stopped")
        screen.type("fg\r")
        screen.wait("None yet")
        screen.keys("c")
        screen.wait("New session")


def test_a_light_terminal_gets_the_light_theme_and_the_agent_its_colours(hf):
    ask = (
        "import os, tty; tty.setraw(0); os.write(1, b'ready'); os.read(0, 1);"
        "os.write(1, b'\\033]11;?\\a'); print(os.read(0, 99)); os.read(0, 1)"
    )
    session = hf.detach(command=(sys.executable, "-c", ask))
    with holdfast_terminal(hf, "attach", session) as screen:
        screen.wait("\nready")
        assert sum(screen.cells()[0][0].bg) < 300
        screen.type("\033]10;rgb:00/00/00\a\033]11;rgb:ffff/fefe/fdfd\a\033[?62c ")
        screen.wait("rgb:ffff/fefe/fdfd")
        assert sum(screen.cells()[0][0].bg) > 600


def test_the_changes_view_follows_a_running_agent(hf):
    hf.write("a", "old\n")
    session = hf.detach()
    hf.inside(session, "echo new >a; seq 7 >b")
    with holdfast_terminal(hf, "attach", session) as screen:
        screen.wait("Agent")
        screen.keys(PREFIX, "2")
        screen.wait("+new", "+7", "2 files")
        hf.inside(session, "seq 31 >c")
        screen.wait("A c", "+31", "3 files")
