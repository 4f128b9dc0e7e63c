"""Recordings."""

import subprocess

from harness import LINUX, Row, command, medians
from rig import HOLDFAST


def bench_seek(rig):
    script = f"for n in 1 2; do find {LINUX} -name '*.c' -exec cat {{}} +; done | head -c 1G"
    session = rig.detach("--ro", LINUX, "--max-record", "2G", command=("sh", "-c", script))
    subprocess.run([HOLDFAST, "wait", session], env=rig.env)
    status = rig.json("status", session)
    seek = [
        HOLDFAST,
        "replay",
        session,
        "--text",
        "--at",
        f"{(status['ended_ms'] - status['started_ms']) // 2}ms",
    ]
    yield Row(
        "Open and seek in a recording of 1 GB of output",
        medians(command(seek, rig.env, rig.project))[0],
        target="under 50 ms",
    )
    peak_kb = int(rig.host("/usr/bin/time", "-f", "%M", *seek).stderr)
    yield Row("Its peak memory", peak_kb / 1024, unit="MB", target="under 64 MB")


def bench_size(rig):
    """As agents draw: a few rows are painted again and again, while text streams in above them."""
    rig.write(
        "agent.py",
        f"""
import time
for n, line in enumerate(open('{LINUX}/kernel/fork.c').readlines()[:1500]):
    print(f'\\033[?2026h\\033[3A\\033[J\\033[38;2;200;200;200m{{line.rstrip()}}\\033[m\\n'
          f'\\033[38;2;215;119;87m{{"|/-"[n % 3]}} Thinking… ({{n}} tokens)\\033[m\\n'
          f'\\033[2m{{"─" * 78}}\\033[m\\n> \\033[?2026l', flush=True)
    time.sleep(.004)
""",
    )
    rig("wait", rig.detach("--ro", LINUX, command=("python3", "agent.py")))
    rig.host("asciinema", "rec", "-q", "-c", "python3 agent.py", "peer.cast")
    ours = sum(path.stat().st_size for path in rig.state.glob("sessions/*/output/**/*.rec"))
    yield Row(
        "Size of an agent-like recording",
        ours / 1024,
        "asciinema",
        (rig.project / "peer.cast").stat().st_size / 1024,
        unit="kB",
        target="5x",
    )
