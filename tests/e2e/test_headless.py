"""A run without the workbench behaves like the command itself."""

import os
import pty
import select
import signal
import socket
import subprocess

import pytest

from rig import HOLDFAST, PATIENCE_S, wait_for


def state(hf):
    return hf.json("status", "last")["state"]


def test_outputs_stay_apart_and_the_status_is_the_commands(hf):
    done = hf.sh("echo out; echo err >&2; exit 7", check=7)
    assert (done.stdout, done.stderr) == ("out\n", "err\n")


def test_merged_outputs_keep_their_order(hf):
    script = "for i in $(seq 200); do echo o$i; echo e$i >&2; done"
    merged = hf.host("sh", "-c", f"{HOLDFAST} run -- sh -c '{script}' 2>&1").stdout
    assert merged == "".join(f"o{i}\ne{i}\n" for i in range(1, 201))


def test_megabytes_of_any_byte_pass_both_ways(hf):
    data = os.urandom(5 << 20)
    assert hf("run", "--", "cat", input=data, text=False).stdout == data


@pytest.mark.parametrize("source", ["cat lines | ({})", "({}) <lines"])
def test_unread_input_is_left_for_the_next_command(hf, source):
    hf.write("lines", "one\ntwo\nthree\n")
    inner = f"{HOLDFAST} run -- true; {HOLDFAST} run -- sh -c 'read a; echo in:$a'; cat"
    assert hf.host("sh", "-c", source.format(inner)).stdout == "in:one\ntwo\nthree\n"


def test_a_socket_serves_as_input(hf):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        child = hf.start("run", "--", "cat", stdin=theirs)
        ours.sendall(b"hello")
        ours.shutdown(socket.SHUT_WR)
        assert child.communicate(timeout=PATIENCE_S)[0] == "hello"


def test_files_behind_the_standard_streams_cannot_be_reopened(hf):
    source, log = hf.write(hf.base / "in", "mine\n"), hf.write(hf.base / "log", "kept\n")
    script = "cat; echo x >/proc/self/fd/0; echo new >/dev/stdout"
    hf.host("sh", "-c", f"{HOLDFAST} run -- sh -c '{script}' <{source} >>{log}")
    assert (source.read_text(), log.read_text()) == ("mine\n", "kept\nmine\nnew\n")


def test_no_other_descriptor_is_inherited(hf):
    listed = hf.host("sh", "-c", f"{HOLDFAST} run -- ls /proc/self/fd 7<. 9</dev/null").stdout
    assert listed.split() == ["0", "1", "2", "3"]  # 3 is the listing's own


def test_closed_standard_streams_do_no_harm(hf):
    hf.host("sh", "-c", f"{HOLDFAST} run -- sh -c 'echo a; exit 4' <&- >&- 2>&-", check=4)


def test_a_reader_that_leaves_breaks_the_commands_pipe(hf):
    done = hf.host("bash", "-c", f"{HOLDFAST} run -- yes | head -n 1; echo ${{PIPESTATUS[0]}}")
    assert done.stdout == f"y\n{128 + signal.SIGPIPE}\n"


def test_output_that_cannot_be_written_is_a_failure(hf):
    done = hf.host("sh", "-c", f"{HOLDFAST} run -- echo a >/dev/full", check=125)
    assert "No space left" in done.stderr


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_signals_reach_the_command(hf, name):
    child = hf.start("run", "--", "bash", "-c", f"trap 'exit 9' {name}; echo up; sleep 600 & wait")
    assert child.stdout.readline() == "up\n"
    child.send_signal(getattr(signal, f"SIG{name}"))
    assert child.wait(PATIENCE_S) == 9


def test_death_by_a_signal_is_128_and_its_number(hf):
    hf.sh("kill -TERM $$", check=128 + signal.SIGTERM)


def test_the_command_does_not_outlive_a_killed_holdfast(hf):
    child = hf.start("run", "--", "sh", "-c", "echo up; sleep 600")
    child.stdout.readline()
    child.kill()
    wait_for(lambda: state(hf) == "exited")


def test_suspending_holdfast_pauses_the_session(hf):
    child = hf.start("run", "--", "sh", "-c", "echo up; read a; echo $a")
    child.stdout.readline()
    child.send_signal(signal.SIGTSTP)
    wait_for(lambda: state(hf) == "paused")
    os.waitpid(child.pid, os.WUNTRACED)
    child.send_signal(signal.SIGCONT)
    assert child.communicate("back\n", timeout=PATIENCE_S)[0] == "back\n"


def test_a_command_that_stops_itself_is_continued(hf):
    assert hf.sh("kill -STOP $$; echo back").stdout == "back\n"


def test_background_processes_end_with_the_command(hf):
    assert hf.sh("sleep 600 & setsid sleep 600 & echo done").stdout == "done\n"


def test_init_reaps_orphans(hf):
    hf.sh("pid=$(sh -c 'true & echo $!'); while [ -e /proc/$pid ]; do sleep 0.01; done")


def test_a_missing_command_is_127_and_an_unrunnable_one_126(hf):
    hf.write("plain", "#!/bin/sh\necho ran\n")
    assert "nonesuch: command not found" in hf("run", "--", "nonesuch", check=127).stderr
    assert "Permission denied" in hf("run", "--", "./plain", check=126).stderr
    assert hf.json("list", "--all") == []
    hf.write("plain", "#!/bin/sh\necho ran\n", mode=0o755)
    assert hf("run", "--", "./plain").stdout == "ran\n"


def test_a_time_out_is_124_and_says_so(hf):
    assert "time limit" in hf.sh("sleep 600", "--timeout", "100ms", check=124).stderr
    assert hf.json("status", "last")["exit_code"] == 124
    hf.sh("true", "--timeout", "5m")


def test_no_tui_gives_a_terminal_of_its_own(hf):
    script = """
import fcntl, os, termios
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"x")
except OSError as error:
    print("refused", os.isatty(0), flush=True)
print("got", input())
"""
    master, slave = pty.openpty()
    before = subprocess.check_output(["stty", "-g"], stdin=slave)
    child = hf.start(
        "run", "--no-tui", "--", "python3", "-c", script, stdin=slave, stdout=slave, stderr=slave
    )
    seen = b""

    def shows(text):
        nonlocal seen
        if select.select([master], [], [], 0)[0]:
            seen += os.read(master, 4096)
        return text in seen

    wait_for(lambda: shows(b"refused True"))
    os.write(master, b"hello\r")
    wait_for(lambda: shows(b"got hello"))
    assert child.wait(PATIENCE_S) == 0
    assert subprocess.check_output(["stty", "-g"], stdin=slave) == before
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["run", "--nmae", "x", "--", "true"], 2, "did you mean '--name'"),
        (["run"], 2, "needs a command"),
        (["run", "--ro", "/no/such", "--", "true"], 125, "/no/such"),
        (["run", "--name", "a/b", "--", "true"], 125, "cannot name a session"),
        (["status", "nonesuch"], 1, "no session 'nonesuch'"),
        (["lsit"], 2, "did you mean 'list'"),
    ],
)
def test_bad_input_names_its_cause(hf, words, status, message):
    assert message in hf(*words, check=status).stderr
