"""What a row of the benchmark is made of.

A file rows_AREA.py defines functions named bench_NAME(rig). Each gets a fresh scratch rig
(tests/e2e/rig.py) and yields rows. Holdfast and its peer take turns, so noise hits both alike.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

# Debian's linux-source-6.1 as a git repository; tests/bench/make-tree creates it.
LINUX = Path(os.environ.get("HOLDFAST_BENCH_TREE", "/var/tmp/holdfast-bench/linux"))


@dataclass
class Row:
    work: str
    ours: float  # less is better
    peer: str = ""
    theirs: float | None = None
    unit: str = "ms"
    target: str = ""  # as in "2x" or "under 10 ms"


def time_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def command(argv: Sequence[object], env: dict[str, str], cwd: Path) -> Callable[[], float]:
    """A sample that times one run of a program, which must succeed."""
    words = [str(word) for word in argv]
    null = subprocess.DEVNULL
    return lambda: time_ms(
        lambda: subprocess.run(words, env=env, cwd=cwd, stdin=null, stdout=null, check=True)
    )


def timed(work: str, runs: int) -> str:
    """A script that prints the time of each run, measured from within."""
    once = f"a=$(date +%s%N); ({work}) >/dev/null; b=$(date +%s%N); echo $((b - a))\n"
    return once * runs


def medians(*samples: Callable[[], float], runs: int = 7, rest_s: float = 0) -> list[float]:
    """Calls each sample in turn, once to warm up and then `runs` times.

    The rest before each lets the kernel finish tearing down the sandbox of the one before.
    """

    def rested(sample: Callable[[], float]) -> float:
        if rest_s:
            time.sleep(rest_s)
        return sample()

    rounds = [[rested(sample) for sample in samples] for _ in range(runs + 1)][1:]
    return [statistics.median(column) for column in zip(*rounds)]


def pss_kb(pid: int) -> int:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
