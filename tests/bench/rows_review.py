"""Reading changes: `diff` beside git, and the review screen beside tig."""

import os
import time

from harness import LINUX, Row, command, medians, time_ms
from rig import HOLDFAST
from rows_workbench import Screen

EDIT = "git ls-files '*.c' | awk 'NR % 32 == 0' | head -1000 | xargs sed -i '10s/$/ EDITED/'"
# A second edit in each file, so that lines have to be matched.
EDIT_AGAIN = EDIT.replace("10s/", "$s/")


def first_frame(rig, sign, *argv):
    start = time.perf_counter()
    with Screen(rig, *argv) as screen:
        screen.until(sign)
        return (time.perf_counter() - start) * 1000


def bench_thousand_files(rig):
    peer = rig.base / "peer"
    rig.git("clone", "-q", "--shared", LINUX, peer)
    time.sleep(1)  # git rereads files that are as new as its index
    rig.git("status", cwd=peer)
    rig.host("sh", "-ec", EDIT, cwd=peer)
    rig.sh(EDIT, "--name", "s", cwd=LINUX)

    def diffs(work):
        times = medians(
            command([HOLDFAST, "diff", "s"], rig.env, LINUX),
            command(["git", "diff"], rig.env, peer),
        )
        return Row(work, times[0], "git diff", times[1], target="4x")

    yield diffs("`diff`, 1,000 of 78,000 files")
    # Ours is timed until the first file's diff is drawn, and tig until it has just the list.
    times = medians(
        lambda: first_frame(rig, b"EDITED", HOLDFAST, "review", "s"),
        lambda: first_frame(rig, b".c", "tig", "-C", peer, "status"),
    )
    yield Row(
        "First frame of review, 1,000 of 78,000 files", times[0], "tig", times[1], target="10x"
    )
    rig.host("sh", "-ec", EDIT_AGAIN, cwd=peer)
    rig.inside("s", EDIT_AGAIN, cwd=LINUX)
    yield diffs("`diff`, the same with both ends of each file changed")


def bench_small_diff(rig):
    rig.write("a.c", "".join(f"line {n}\n" for n in range(200)))
    rig.git_init()
    peer = rig.base / "peer"
    rig.git("clone", "-q", ".", peer)
    edit = "sed -i '10s/$/ EDITED/; 150d' a.c"
    rig.host("sh", "-ec", edit, cwd=peer)
    rig.sh(edit)
    times = medians(
        command([HOLDFAST, "diff", "last"], rig.env, rig.project),
        command(["git", "diff"], rig.env, peer),
        runs=30,
    )
    yield Row("`diff`, one small file", times[0], "git diff", times[1])


def slowest_key(rig, ready, keys):
    """From a key to the end of its frame: each key's median over three rounds, and the worst."""
    with Screen(rig, HOLDFAST, "review", "last") as screen:
        screen.until(ready)

        def press(key):
            screen.settle(0.15)
            return time_ms(lambda: screen.frame(key))

        times = medians(*(lambda key=key: press(key) for key in keys), runs=3)
        if os.environ.get("HOLDFAST_BENCH_VERBOSE"):
            print([(key, round(ms, 1)) for key, ms in zip(keys, times)])
        return max(times)


def bench_many_files(rig):
    rig.sh("for d in $(seq 1000); do mkdir d$d; (cd d$d; seq 100 | split -l1 - file-); done")
    keys = [b"j", b"\x04", b"G", b"h", b"g", b"o", b"o", b"f", b"9", b"9", b"\x03", b"g", b"j"]
    yield Row(
        "Slowest key in review, 100,000 files",
        slowest_key(rig, b"100000 files", keys),
        target="under 16 ms",
    )


def bench_huge_diff(rig):
    rig.write(
        "f.c",
        "".join(f"    total += price({n}, 'the quick brown fox');\n" for n in range(1_000_000)),
    )
    rig.sh("sed -i '1~8s/fox/dog/' f.c")  # 125,000 hunks, and 55 MB as a patch
    keys = [
        b"\r",
        b"j",
        b"]",
        b"\x04",
        b"G",
        b"s",
        b"[",
        b"s",
        b"+",
        b"-",
        b"x",
        b"x",
        b"v",
        b"g",
        b"v",
        b"\t",
    ]
    yield Row(
        "Slowest key in review, a 50 MB diff", slowest_key(rig, b"dog", keys), target="under 16 ms"
    )
