"""The Python side of a code guest; sessions/code/wire.h describes the frames.

Start-up time is the cold start, so only built-in modules are imported before the first run.
"""

import _socket
import _thread
import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, NoReturn

CONTROL = 3
FD_BYTES = 4


class ToolError(RuntimeError):
    """A tool or a request failed on the host."""


class Guest:
    def __init__(self) -> None:
        self.socket = _socket.socket(fileno=CONTROL)
        self.pid = 0
        # Held by whoever is talking to the host. Between runs that is the main thread.
        self.turn = _thread.allocate_lock()
        self.turn.acquire()
        self.forks: "list[int]" = []
        self.offsets: "dict[int, int]" = {}
        self.sources: "dict[str, bytes]" = {}
        self.restored = False
        self.main = type(sys)("__main__")

    def send(self, kind: bytes, data: bytes) -> None:
        self.socket.sendall(kind + b"hf1" + len(data).to_bytes(4, "little") + data)

    def receive(self) -> "tuple[bytes, bytes, bytes]":
        """A frame's kind, its bytes, and the descriptors that came with it."""
        head, extra, _, _ = self.socket.recvmsg(8, 64, _socket.MSG_WAITALL)
        if len(head) < 8:
            os._exit(0)
        left, parts = int.from_bytes(head[4:], "little"), []
        while left:
            parts.append(self.socket.recv(left))
            left -= len(parts[-1]) or os._exit(0)
        return head[:1], b"".join(parts), extra[0][2] if extra else b""

    def adopt(self, control: int, out: int, err: int) -> None:
        for source, target in ((control, CONTROL), (out, 1), (err, 2)):
            if source != target:
                os.dup2(source, target)
                os.close(source)
        os.set_inheritable(CONTROL, False)
        self.pid = os.getpid()
        self.send(b"H", b"%d" % self.pid)

    def fork(self, packed: bytes) -> None:
        fds = [
            int.from_bytes(packed[at : at + FD_BYTES], sys.byteorder)
            for at in range(0, len(packed), FD_BYTES)
        ]
        self.forks = [pid for pid in self.forks if is_running(pid)]
        # Forking reseeds `random`, but a restore must give the same numbers again.
        random = sys.modules.get("random")
        seed = random.getstate() if random else None
        try:
            pid = os.fork()
        except OSError:
            pid = -1
        if pid:
            self.forks.append(pid)
            for fd in fds:
                os.close(fd)
            return
        if random:
            random.setstate(seed)
        self.forks, self.restored = [], True
        self.adopt(*fds)

    def check(self) -> bytes:
        """Gets ready for a snapshot. Forks share the offsets of open files, so note them."""
        if _thread._count():
            return b"threads are running, and a snapshot would lose them; join them first"
        self.offsets, self.restored = {}, False
        for name in os.listdir("/proc/self/fd"):
            try:
                self.offsets[int(name)] = os.lseek(int(name), 0, os.SEEK_CUR)
            except OSError:
                pass
        return b""

    def report(self, error: BaseException) -> None:
        import linecache
        import traceback

        for name, source in self.sources.items():
            lines = source.decode("utf-8-sig", "replace").splitlines(True)
            linecache.cache[name] = (len(source), None, lines, name)
        summary = traceback.TracebackException.from_exception(error)
        summary.stack[:] = [frame for frame in summary.stack if frame.filename != __file__]
        sys.stderr.write("".join(summary.format()))

    def execute(self, source: bytes) -> int:
        name = "<code %d>" % (len(self.sources) + 1)
        self.sources[name] = source
        try:
            exec(compile(source, name, "exec"), self.main.__dict__)
        except SystemExit as stop:
            if stop.code is None or isinstance(stop.code, int):
                return stop.code or 0
            print(stop.code, file=sys.stderr)
            return 1
        except BaseException as error:
            self.report(error)
            return 1
        return 0

    def run(self, source: bytes) -> bytes:
        for fd, offset in self.offsets.items() if self.restored else ():
            os.lseek(fd, offset, os.SEEK_SET)
        self.restored = False
        self.turn.release()
        status = self.execute(source) & 0xFF
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except (OSError, ValueError, AttributeError):
                pass
        if os.getpid() != self.pid:  # the code's own fork
            os._exit(status)
        self.turn.acquire()
        return b"%d" % status

    def ask(self, kind: bytes, head: str, rest: bytes) -> bytes:
        if os.getpid() != self.pid:
            raise ToolError("only the interpreter's first process can call the host")
        with self.turn:
            self.send(kind, head.encode() + b"\n" + rest)
            kind, data, _ = self.receive()
        if kind != b"V":
            raise (PermissionError if kind == b"P" else ToolError)(data.decode(errors="replace"))
        return data

    def call_tool(self, name: str, arguments: "Any" = None, /, **named: "Any") -> "Any":
        """Calls a tool on the host with JSON arguments, and returns its JSON result."""
        import json

        value = named if arguments is None else {**arguments, **named} if named else arguments
        return json.loads(self.ask(b"T", name, json.dumps(value, allow_nan=False).encode()))

    def http_request(
        self, method: str, url: str, body: "Any" = None, headers: "dict[str, str] | None" = None
    ) -> "dict[str, Any]":
        """Returns {status, url, headers, body, content}. A dict or a list is sent as JSON."""
        import json

        sent = {name.lower(): value for name, value in (headers or {}).items()}
        if isinstance(body, (dict, list)):
            sent.setdefault("content-type", "application/json")
            body = json.dumps(body)
        request = {
            "method": method.upper(),
            "url": url,
            "headers": [f"{name}: {value}" for name, value in sent.items()],
        }
        data = body.encode() if isinstance(body, str) else bytes(body or b"")
        head, _, content = self.ask(b"N", json.dumps(request), data).partition(b"\n")
        response = json.loads(head)
        fields = (line.partition(":") for line in response["headers"])
        return {
            "status": response["status"],
            "url": response["url"],
            "headers": {name.lower(): value.strip() for name, _, value in fields},
            "body": content.decode(errors="replace"),
            "content": content,
        }

    def http_method(self, method: str) -> "Callable[..., dict[str, Any]]":
        return lambda url, body=None, headers=None: self.http_request(method, url, body, headers)

    def serve(self) -> "NoReturn":
        while True:
            kind, data, fds = self.receive()
            if kind == b"F":
                self.fork(fds)
            elif kind == b"R":
                self.send(b"D", self.run(data))
            else:
                self.send(b"D", self.check() if kind == b"C" else b"")


def is_running(pid: int) -> bool:
    try:
        return pid > 0 and os.waitpid(pid, os.WNOHANG)[0] == 0
    except ChildProcessError:
        return False


def main() -> None:
    guest = Guest()
    offered = {
        f"http_{method}": guest.http_method(method)
        for method in ("get", "head", "post", "put", "patch", "delete", "options")
    }
    vars(builtins).update(
        offered, http_request=guest.http_request, call_tool=guest.call_tool, ToolError=ToolError
    )
    # Our own module must stay alive when the code's takes its name.
    sys.modules["holdfast_guest"], sys.modules["__main__"] = sys.modules["__main__"], guest.main
    sys.argv, sys.path[0], sys.dont_write_bytecode = [""], "", True
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure")(encoding="utf-8", line_buffering=True)
    guest.adopt(CONTROL, 4, 5)
    guest.serve()


main()
