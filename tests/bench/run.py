#!/usr/bin/python3
"""Runs the benchmark and prints its table.

    tests/as-user tests/bench/run.py [WORD...]   only the rows whose AREA.NAME holds a WORD
"""

import importlib
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import Row

HEADING = "| Work | Holdfast | Peer | Ratio | Target |\n|---|--:|---|--:|---|"


def figure(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def format_row(row: Row) -> str:
    peer = ratio = ""
    if row.theirs is not None:
        peer = f"{row.peer}: {figure(row.theirs, row.unit)}"
        ratio = f"{row.theirs / row.ours:.3g}x" if row.ours else ""
    return f"| {row.work} | {figure(row.ours, row.unit)} | {peer} | {ratio} | {row.target} |"


def benches(words: list[str]) -> Iterator[Callable[[Any], Iterator[Row]]]:
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        for name, bench in list(vars(importlib.import_module(path.stem)).items()):
            label = f"{path.stem.removeprefix('rows_')}.{name.removeprefix('bench_')}"
            if name.startswith("bench_") and (not words or any(w in label for w in words)):
                yield bench


def main() -> int:
    failed = False
    print(HEADING, flush=True)
    for bench in benches(sys.argv[1:]):
        rig = importlib.import_module("rig").Rig()
        try:
            for row in bench(rig):
                print(format_row(row), flush=True)
        except Exception:
            traceback.print_exc()
            failed = True
        finally:
            rig.close()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
