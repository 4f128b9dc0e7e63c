"""The whole workbench on a pty, beside tmux on another."""

import fcntl
import itertools
import os
import select
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

from harness import Row, medians, pss_kb, time_ms
from rig import HOLDFAST, PATIENCE_S, wait_for

SIZE = struct.pack("4H", 50, 160, 0, 0)
MANY_SESSIONS = 2000


class Screen:
    """A program on a pty, whose output is read as fast as it comes."""

    def __init__(self, rig, *argv):
        self.fd, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, SIZE)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, argv)],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            cwd=rig.project,
            env={**rig.env, "COLORTERM": "truecolor"},
        )
        os.close(inner)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.fd)
        self.process.wait()

    def until(self, sign, after=b""):
        os.write(self.fd, after)
        seen = b""
        while sign not in seen:
            assert select.select([self.fd], [], [], PATIENCE_S)[0], f"no {sign} in {seen}"
            seen = seen[-200:] + os.read(self.fd, 1 << 16)

    def frame(self, key):
        """Only a frame that takes more than one write is wrapped in mode 2026."""
        os.write(self.fd, key)
        seen = b""
        while not seen or seen.count(b"\033[?2026h") > seen.count(b"\033[?2026l"):
            assert select.select([self.fd], [], [], PATIENCE_S)[0], f"no frame for {key}"
            seen += os.read(self.fd, 1 << 16)

    def settle(self, quiet_s=0.05):
        while select.select([self.fd], [], [], quiet_s)[0]:
            os.read(self.fd, 1 << 16)


def both(rig, script):
    """The script in each; the tmux server ends with its client."""
    config = rig.write(rig.base / "tmux.conf", "set -s exit-unattached on\n")
    command = ("sh", "-c", f"echo READY; {script}")
    screens = (
        Screen(rig, HOLDFAST, "run", "--", *command),
        Screen(rig, "tmux", "-u", "-S", rig.base / "tmux", "-f", config, "new", *command),
    )
    for screen in screens:
        screen.until(b"READY")
        screen.settle(0.5)
    return screens


def wake_ups(pid):
    lines = [
        line
        for task in Path(f"/proc/{pid}/task").iterdir()
        for line in (task / "status").read_text().splitlines()
    ]
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def bench_echo(rig):
    def echo(screen):
        screen.settle(0.02)
        return time_ms(lambda: screen.until(b"@", after=b"@"))

    # The program echoes for itself, on a screen that is full of text.
    ours, theirs = both(rig, "ls -l /usr/bin | head -40; stty raw -echo; exec cat")
    with ours, theirs:
        latencies = medians(lambda: echo(ours), lambda: echo(theirs), runs=300)
        yield Row("Key to echo", latencies[0], "tmux", latencies[1], target="1x")
        ours.settle(3)
        before = wake_ups(ours.process.pid)
        time.sleep(5)
        yield Row(
            "Wake-ups of an idle workbench in 5 s",
            wake_ups(ours.process.pid) - before,
            unit="",
            target="none",
        )


def bench_output(rig):
    line = "\033[32m%07d\033[m src/drivers/net/ethernet/core.c: the quick brown fox jumps over it\n"
    rig.write("flood", "".join(line % n for n in range(200_000)))
    script = "stty -echo; while read sign; do cat flood; echo $sign; done"
    ours, theirs = both(rig, script)
    bare = Screen(rig, "sh", "-c", script)
    # Only cells that change are sent, so each round ends in other characters than the last.
    signs = {screen: itertools.cycle((b"#@#@#@", b"%&%&%&")) for screen in (ours, theirs, bare)}

    def timed(screen):
        sign = next(signs[screen])
        screen.settle()
        return time_ms(lambda: screen.until(sign, after=sign + b"\r"))

    with ours, theirs, bare:
        times = medians(lambda: timed(ours), lambda: timed(theirs), lambda: timed(bare), runs=11)
        yield Row("17 MB through the workbench, recorded", times[0], "tmux", times[1], target="2x")
        yield Row("The same, beside its floor", times[0], "a pty and no terminal", times[2])
        before = pss_kb(ours.process.pid)
        for _ in range(10):
            timed(ours)
        yield Row(
            "Growth of the workbench over 170 MB more",
            pss_kb(ours.process.pid) - before,
            unit="kB",
            target="flat",
        )


def bench_prompt(rig):
    script = "echo READY; stty -echo; while read name; do true >$name; done"
    with Screen(rig, HOLDFAST, "run", "--mode", "ask", "--", "sh", "-c", script) as screen:
        screen.until(b"READY")
        times = []
        for number in range(30):
            screen.settle()
            times.append(time_ms(lambda: screen.until(b"Approval", after=b"f%d\r" % number)))
            os.write(screen.fd, b"\x1cy")
        yield Row(
            "From the key that causes a held call to its prompt",
            statistics.median(times),
            target="under 20 ms",
        )


def bench_many_sessions(rig):
    for number in range(MANY_SESSIONS):
        rig.detach("--name", f"s{number}", command=("sh", "-c", f"echo {number}; exec cat"))
    start = time.perf_counter()
    with Screen(rig, HOLDFAST) as screen:
        screen.until(b"Sessions")
        yield Row(
            f"First frame of the workbench, {MANY_SESSIONS:,} live sessions",
            (time.perf_counter() - start) * 1000,
        )
        descriptors = f"/proc/{screen.process.pid}/fd"
        wait_for(lambda: screen.settle() or len(os.listdir(descriptors)) > 2 * MANY_SESSIONS)
        times = []
        for _ in range(100):
            screen.settle()
            times.append(time_ms(lambda: screen.frame(b"j")))
        yield Row("Moving to the next of them", statistics.median(times), target="under 16 ms")
    rig("stop")
