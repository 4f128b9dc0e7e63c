"""Each limit holding, beside a run that fits under it.

`tests/stock-kernel` runs these with cgroups.
"""

import json
import os
import re
import time

import pytest

from rig import wait_for

CGROUP = {name: value for name, value in os.environ.items() if name == "HOLDFAST_CGROUP"}


@pytest.fixture(autouse=True)
def chosen_mechanism(hf):
    hf.env.update(CGROUP)


def perl(hf, code, *flags, **options):
    return hf("run", *flags, "--", "perl", "-e", code, **options)


def mechanism(hf, limit):
    found = hf.json("status", "last")["limits"][limit].split(" by ")[1]
    assert found == "cgroup" or not CGROUP
    return found


def test_memory(hf):
    hog = "vec($x, $_ << 12, 8) = 1 for reverse 1 .. {} << 8; sleep {}"
    perl(hf, hog.format(20, 0), "--memory", "100M")
    assert not hf.json("status", "last")["oom_killed"]
    assert "100M of memory" in perl(hf, hog.format(300, 20), "--memory", "100M", check=137).stderr
    assert hf.json("status", "last")["oom_killed"] and mechanism(hf, "memory")
    assert hf.events(kind="limit")[0]["limit"] == "memory"


@pytest.mark.parametrize(
    "script",
    [
        "for n in 1 2 3 4 5 6; do perl -e 'vec($x, 40 << 20, 8) = 1; sleep 20' & done; wait",
        "head -c 300M /dev/zero >/dev/shm/fill; sleep 20",
    ],
)
def test_memory_is_counted_across_processes_and_shared_files(hf, script):
    done = hf.sh(script, "--memory", "100M", check=None)
    assert done.returncode == 137 or "No space" in done.stderr


def test_a_large_reservation_is_no_use_of_memory(hf):
    hf(
        "run",
        "--memory",
        "100M",
        "--",
        "python3",
        "-c",
        "import mmap; mmap.mmap(-1, 1 << 30, 2 | 32)",
    )


def test_cpu_share(hf):
    start = time.monotonic()
    perl(hf, "1 until (times)[0] > 0.5", "--cpus", "0.2")
    assert time.monotonic() - start > 1.5 and mechanism(hf, "cpus")
    assert hf.json("metrics", "last")["cpu_ms"] >= 500


def test_processes(hf):
    forks = "for (1 .. {}) {{ $p = fork // exit 9; $p or sleep(20), exit }} sleep {}"
    perl(hf, forks.format(5, 0), "--pids", "10")
    assert perl(hf, forks.format(40, 20), "--pids", "10", check=None).returncode in (9, 137)
    assert mechanism(hf, "pids")


def test_disk_rate(hf):
    start = time.monotonic()
    hf.sh(
        "for n in $(seq 12); do dd if=/dev/zero of=$n bs=256k count=1 conv=fsync; sleep .03; done",
        "--io",
        "1M",
    )
    assert time.monotonic() - start > 1.5 and mechanism(hf, "io")


def test_file_size(hf):
    hf.sh("head -c 1M /dev/zero >f", "--max-file-size", "1M")
    done = hf.sh("exec head -c 2M /dev/zero >f", "--max-file-size", "1M", check=153)
    assert "--max-file-size" in done.stderr


def test_open_files(hf):
    opens = "open($f[$_], '<', '/dev/null') or exit 9 for 1 .. {}"
    perl(hf, opens.format(10), "--max-open-files", "32")
    perl(hf, opens.format(40), "--max-open-files", "32", check=9)


@pytest.mark.parametrize("place", [".", "$HOME", "/tmp"])
def test_staged_and_temporary_bytes(hf, place):
    fill = "echo kept >work; for n in $(seq {}); do "
    fill += f"head -c 1M /dev/zero >{place}/$n; done; sleep {{}}"
    hf.sh(fill.format(5, 0), "--max-staged", "20M")
    done = hf.sh(fill.format(60, 20), "--max-staged", "20M", check=None)
    assert done.returncode != 0 and re.search("--max-staged|No space", done.stderr)
    hf("apply", "last", "work")


def test_a_limit_that_cannot_be_enforced_stops_the_launch(hf):
    done = hf.sh(
        "touch ran",
        "--memory",
        "100M",
        "--mode",
        "rw",
        check=125,
        env={"HOLDFAST_CGROUP": str(hf.base)},
    )
    assert "HOLDFAST_CGROUP" in done.stderr and os.listdir(hf.project) == []


def test_metrics_live_and_after_the_exit(hf):
    session = hf.detach(
        command=(
            "sh",
            "-c",
            "head -c 2M /dev/zero >f; perl -e 'vec($x, 30 << 20, 8) = 1; sleep 600'; :",
        )
    )
    wait_for(lambda: hf.json("metrics", session)["memory_bytes"] > 30 << 20)
    assert re.search(r"sh -c .*\n.* {4}perl -e", hf("metrics", session).stdout)
    watch = hf.start("metrics", "--watch", "--json", session)
    assert json.loads(watch.stdout.readline())["processes"] == 2
    hf("kill", session)
    assert watch.wait() == 0
    after = hf.json("metrics", session)
    assert after["peak_memory_bytes"] > 30 << 20 and after["staged_bytes"] >= 2 << 20
    assert after["memory_bytes"] == after["processes"] == 0


def test_doctor_shows_the_boundary_and_leaves_nothing(hf):
    verdicts = {row["check"]: row["status"] for row in hf.json("doctor")}
    for check in (
        "sandbox",
        "staging",
        "write outside",
        "ptrace",
        "mount",
        "capabilities",
        "fork loop",
        "memory hog",
        "CPU hog",
    ):
        assert verdicts[check] == "ok"
    assert os.listdir(hf.state / "sessions") == []
