"""Code guests, through the library, the command and MCP."""

import ctypes
import os

from harness import Row, command, medians, time_ms
from rig import BUILD, HOLDFAST, supervisor_of
from rows_launch import children_of, pss_kb
from test_mcp import Client

TOOL = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)


class Tool(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("call", TOOL), ("rest", ctypes.c_void_p * 2)]


class Options(ctypes.Structure):
    _fields_ = [
        ("texts", ctypes.c_char_p * 3),
        ("tools", ctypes.POINTER(Tool)),
        ("tool_count", ctypes.c_size_t),
        ("rest", ctypes.c_void_p * 6),
    ]


def whole_pss_kb(pid):
    try:
        return pss_kb(pid) + sum(map(whole_pss_kb, children_of(pid)))
    except (OSError, StopIteration):
        return 0


def bench_library(rig):
    os.environ.update(rig.env)
    library, guest = ctypes.CDLL(BUILD / "lib/libholdfast.so"), ctypes.c_void_p()
    result, snapshot = (ctypes.c_void_p * 5)(), ctypes.c_int()
    tool = Tool(b"nothing", TOOL(lambda *_: 0))
    options = Options(tools=ctypes.pointer(tool), tool_count=1)
    assert library.holdfast_guest_start(ctypes.byref(options), ctypes.byref(guest)) == 0

    def run(code=b"x = 1"):
        assert library.holdfast_guest_run(guest, code, result) == 0 and not (result[4] or 0) & 0xFF
        library.holdfast_result_clear(result)

    def restore():
        run()
        return time_ms(lambda: library.holdfast_guest_restore(guest, snapshot))

    yield Row(
        "A warm Python run (library)",
        medians(lambda: time_ms(run), runs=2000)[0],
        target="under 0.2 ms",
    )
    yield Row(
        "A tool call from Python",
        time_ms(lambda: run(b"for _ in range(5000): call_tool('nothing')")) / 5000,
        target="under 0.2 ms",
    )
    assert library.holdfast_guest_snapshot(guest, ctypes.byref(snapshot)) == 0
    yield Row(
        "Restoring a Python snapshot",
        medians(restore, runs=200, rest_s=0.005)[0],
        target="under 1 ms",
    )
    supervisor = supervisor_of(rig, rig.json("list")[0]["id"])
    before = whole_pss_kb(supervisor)
    yield Row("The same, 10,000 times without a pause", medians(restore, runs=10000)[0])
    yield Row(
        "Growth over those", max(whole_pss_kb(supervisor) - before, 0), unit="kB", target="none"
    )
    library.holdfast_guest_close(guest)


def bench_cold(rig):
    times = medians(
        command([HOLDFAST, "code", "-c", "1"], rig.env, rig.project),
        command(["python3", "-c", "1"], rig.env, rig.project),
        runs=40,
        rest_s=0.02,
    )
    yield Row("A cold `code` run", times[0], "bare python3", times[1], target="within 10 ms")


def bench_mcp(rig):
    client = Client(rig)
    for work, action, runs in (
        ("`execute_code` in a named state", lambda: client.python("1", state="s"), 500),
        ("`execute_code` in a clean state", lambda: client.python("1"), 30),
        ("`run_command`", lambda: client.tool("run_command", command="true"), 30),
    ):
        yield Row(f"MCP: {work}", medians(lambda: time_ms(action), runs=runs)[0])
