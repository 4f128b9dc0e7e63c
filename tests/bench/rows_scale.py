"""Inputs far past the usual size, each beside ten times the figure for a tenth of it."""

import json
import os
import sys
import time

from harness import Row, time_ms
from rig import HOLDFAST
from rows_workbench import Screen

FILES = int(os.environ.get("HOLDFAST_BENCH_FILES", "1000000"))
DECISIONS = (("changes",), ("diff", "--stat"), ("apply", "--all"), ("undo",), ("discard", "--all"))


def measure(rig, *words):
    """One run's time in ms and peak memory in MB."""
    start = time.perf_counter()
    script = 'exec /usr/bin/time -f %M "$@" >/dev/null'
    peak_kb = int(rig.host("sh", "-c", script, "sh", HOLDFAST, *words, timeout=None).stderr)
    return (time.perf_counter() - start) * 1000, peak_kb / 1024


def rows(title, size, figures_at):
    tenth, whole = figures_at(size // 10), figures_at(size)
    for work, (ms, _) in whole.items():
        yield Row(f"{title}: {work}", ms, "ten tenths", tenth[work][0] * 10)
    peaks = [max(mb for _, mb in figures.values()) for figures in (whole, tenth)]
    yield Row(f"{title}: peak memory", peaks[0], "ten tenths", peaks[1] * 10, unit="MB")


def decisions(rig, program):
    def figures_at(size):
        name = f"s{size}"
        rig("run", "--name", name, "--", sys.executable, "-c", program, str(size), timeout=None)
        os.sync()
        figures = {f"`{' '.join(w)}`": measure(rig, w[0], name, *w[1:]) for w in DECISIONS}
        rig("rm", name, timeout=None)
        return figures

    return figures_at


def bench_files(rig):
    program = """import os, sys
for n in range(int(sys.argv[1])):
    folder = f"{n // 10000}/{n // 100}"
    n % 100 or os.makedirs(folder)
    open(f"{folder}/{n}", "w").write(f"{n}\\n")"""
    yield from rows(f"{FILES:,} new files", FILES, decisions(rig, program))


def bench_large_file(rig):
    program = """import os, sys
block = os.urandom(1 << 20)
with open("large", "wb") as file:
    for _ in range(int(sys.argv[1])):
        file.write(block)"""
    yield from rows("A file of 10 GB", 10240, decisions(rig, program))


def bench_depth(rig):
    program = """import os, sys
for _ in range(int(sys.argv[1])):
    open("file", "w").write("text\\n")
    os.mkdir("dir")
    os.chdir("dir")"""
    yield from rows("2,000 deep, a file in each", 2000, decisions(rig, program))


def bench_day(rig):
    """Ten commands and ten frames a second."""

    def figures_at(seconds):
        session = rig.detach(command=("true",))
        rig("wait", session)
        start_ms = int(time.time() - seconds) * 1000
        cast = rig.base / "day.cast"
        log = rig.state / "sessions" / session / "events.jsonl"
        with open(log, "w") as events, open(cast, "w") as frames:
            print(json.dumps({"version": 2, "width": 120, "height": 40}), file=frames)
            for n in range(seconds * 10):
                at = f'{{"time":{start_ms + n * 100},"pid":{n},'
                print(f'{at}"type":"exec","argv":["cc","-c","src/{n}.c"]}}', file=events)
                print(f'{at}"type":"exec_exit","program":"cc","status":0}}', file=events)
                print(json.dumps([n / 10, "o", f"\033[32mCC\033[m src/{n}.c\r\n"]), file=frames)
        with Screen(rig, HOLDFAST, "attach", session) as screen:
            screen.until(b"Activity")
            activity_ms = time_ms(lambda: screen.until(b"src/", after=b"\x1c3"))
        return {
            "its last events": measure(rig, "log", session, "-n", "10"),
            "a search of all events": measure(rig, "log", session, "--grep", "nowhere"),
            "opening Activity": (activity_ms, 0),
            "the middle of its asciicast": measure(rig, "replay", cast, "--at", f"{seconds // 2}s"),
        }

    yield from rows("A day-long log", 86400, figures_at)
