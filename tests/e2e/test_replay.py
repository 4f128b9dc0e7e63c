"""The record, the player and asciicasts."""

import json
import os
import signal

import pytest

from rig import SOURCE, need_program, supervisor_of, wait_for
from tmux_rig import Terminal, holdfast_terminal


def recorded(hf, script, *flags):
    session = hf.detach("--name", "s", *flags, command=("sh", "-c", script))
    hf("wait", session, check=None)


def test_commands_files_and_decisions_are_on_one_clock(hf):
    hf.sh("/bin/echo x >a; sh -c 'exit 3' || :", "--name", "s")
    hf("apply", "s", "--all")
    events = hf.events("s")
    order = [event["type"] for event in events if not event["type"].startswith("exec")]
    assert order == ["start", "files", "checkpoint", "exit", "apply"]
    assert ["/bin/echo", "x"] in [event.get("argv") for event in events]
    assert hf("log", "s", "--type", "decisions").stdout.count("\n") == 1


def test_log_follows_until_the_end(hf):
    session = hf.detach()
    follower = hf.start("log", "--follow", "--json", session)
    assert json.loads(follower.stdout.readline())["type"] in ("start", "exec")
    hf("kill", session)
    assert '"exit"' in follower.stdout.read() and follower.wait() == 0


def test_a_crash_loses_at_most_the_last_second(hf):
    session = hf.detach(command=("sh", "-c", "echo early; sleep 1.2; touch later; sleep 600"))
    wait_for(lambda: hf.changes(session))
    os.kill(supervisor_of(hf, session), signal.SIGKILL)
    assert hf("replay", session).stdout == "early\n"


def test_a_damaged_recording_plays_up_to_the_damage_and_says_so(hf):
    recorded(hf, "echo before; sleep 1.2; seq 3000")
    segment = next(hf.state.glob("sessions/*/output/**/*.rec"))
    segment.write_bytes(segment.read_bytes()[:-20])
    done = hf("replay", "s", check=3)
    assert done.stdout == "before\n" and "cut off" in done.stderr


def test_past_its_limit_the_oldest_output_goes_but_no_event(hf):
    recorded(hf, "echo first; head -c 9M /dev/urandom | base64; echo last", "--max-record", "2M")
    assert sum(p.stat().st_size for p in hf.state.glob("sessions/*/output/**/*.rec")) < 3 << 20
    assert (
        hf("replay", "s").stdout.endswith("last\n")
        and "first" not in hf("export", "--cast", "s").stdout[999:]
    )
    assert {"start", "trimmed", "exit"} <= {event["type"] for event in hf.events("s")}


@pytest.mark.parametrize("flags", [("--cast",), ("--cast", "--v3")])
def test_an_export_has_markers_and_plays_back_the_same(hf, flags):
    recorded(hf, r"printf '\346\227'; sleep .05; printf '\245 \033[31mred\n'; touch a")
    cast = hf.write(hf.base / "s.cast", hf("export", *flags, "s").stdout)
    header, *lines = map(json.loads, cast.read_text().splitlines())
    assert header["version"] == 1 + len(flags) and "m" in [line[1] for line in lines]
    assert hf("replay", cast).stdout == hf("replay", "s").stdout == "日 red\n"


def test_asciinema_plays_ours_and_we_play_its(hf):
    need_program("asciinema")
    recorded(hf, "echo from holdfast")
    ours, theirs = (
        hf.write(hf.base / "ours.cast", hf("export", "--cast", "s").stdout),
        hf.base / "a.cast",
    )
    with Terminal(hf, "asciinema", "play", ours) as screen:
        screen.wait("from holdfast")
    hf.host("asciinema", "rec", "-q", "-c", "echo from asciinema", theirs)
    assert hf("replay", theirs).stdout == "from asciinema\n"


def test_a_strangers_cast_reaches_the_terminal_only_as_text(hf):
    cast = hf.write(
        "evil.cast",
        '{"version": 2, "width": 60, "height": 9}\n'
        + json.dumps([0, "o", "\x1b]2;owned\x07\x1b]52;c;b3duZWQ=\x07shown"])
        + "\n",
    )
    with holdfast_terminal(hf, "replay", cast) as screen:
        screen.wait("shown")
        assert screen.ask("pane_title") != "owned" and "owned" not in screen.clipboard()


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_the_player_shows_terminal_events_and_files_of_one_moment(hf, size):
    recorded(hf, "sleep .1; echo turn one; echo first >a")
    hf.inside("s", "echo turn two; echo second >a; sleep .1")
    with holdfast_terminal(hf, "replay", "s", "--at", "0", size=size) as screen:
        screen.wait("Paused", "No checkpoint yet")
        screen.keys("]")
        screen.wait("turn one", "as of auto-1", "+first")
        screen.keys("]", "c")
        screen.wait("turn two", "From auto-1 to auto-2", "-first", "+second")
        screen.keys("Enter")
        screen.wait("M a", "+1 -1")
        screen.keys("q", "g", "/")
        screen.type("turn two\r")
        screen.wait("turn two", "Paused")
        screen.keys("q")
        assert screen.status() == 0


def test_a_session_stored_in_format_1_opens_whole(hf):
    """Never make this fixture again: it is what users' stores of that format look like."""
    hf.host("tar", "-x", "--xattrs", "-C", hf.base, "-f", SOURCE / "tests/fixtures/store-1.tar.gz")
    record = next(hf.state.glob("sessions/*/session.json"))
    record.write_text(record.read_text().replace("/tmp/fixture", str(hf.base)))
    assert hf.json("status", "kept")["exit_code"] == 3
    assert hf.changes("kept") == {"a": "modified", "d/new": "added"}
    assert hf("replay", "kept").stdout == "recorded\n"
    assert [event["type"] for event in hf.events("kept")][-2:] == ["checkpoint", "discard"]
    hf("undo", "kept")
    assert "+dropped" in hf("diff", "kept").stdout
    hf("restore", "kept", "start")
    hf("restore", "kept", "label")
    assert "+dropped" in hf("diff", "kept").stdout
    hf("apply", "kept", "--all")
    assert hf.read("a") == "new\n"
    hf("import", SOURCE / "tests/fixtures/export-1.holdfast", "--name", "imported")
    assert "-old\n+new\n" in hf("diff", "imported").stdout


@pytest.mark.parametrize("capture", [True, False])
def test_output_is_recorded_only_with_capture_output(hf, capture):
    flags = ("--config", hf.write(hf.base / "policy.ini", f"capture_output = {capture}\n"))
    assert hf.sh("echo $((6 * 7))x", *flags).stdout == "42x\n"
    assert ("42x" in hf("export", "--cast").stdout) == capture
    hf("wait", hf.detach(*flags, command=("sh", "-c", "echo $((6 * 7))x")))
    assert ("42x" in hf("replay", "--text").stdout) == capture
