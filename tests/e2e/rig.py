"""A scratch home, state directory and project, and the built program to run in them."""

import json
import os
import shutil
import socket
import stat
import struct
import subprocess
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOLDFAST_BUILD", SOURCE / "build")).resolve()
HOLDFAST = str(BUILD / "bin" / "holdfast")
PATIENCE_S = float(os.environ.get("HOLDFAST_TEST_PATIENCE", "30"))


def wait_for(condition, what="the condition", timeout_s=PATIENCE_S):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout_s
    pause = 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 2, 0.05)
    return value


def snapshot(root, skip=(".git",)):
    """Everything that apply must reproduce: {path: (kind, mode, content)}, paths as bytes."""
    root = os.fsencode(root)
    found = {}
    pending = [b""]
    while pending:
        folder = pending.pop()
        for entry in os.scandir(os.path.join(root, folder)):
            path = os.path.join(folder, entry.name)
            if os.fsdecode(path) in skip:
                continue
            mode = entry.stat(follow_symlinks=False).st_mode
            if stat.S_ISLNK(mode):
                found[path] = ("link", 0, os.readlink(entry.path))
            elif stat.S_ISDIR(mode):
                found[path] = ("dir", stat.S_IMODE(mode), None)
                pending.append(path)
            elif stat.S_ISREG(mode):
                with open(entry.path, "rb") as file:
                    found[path] = ("file", stat.S_IMODE(mode), file.read())
            else:
                found[path] = ("special", stat.S_IMODE(mode), None)
    return found


def remove_tree(path):
    subprocess.run(["chmod", "-R", "u+rwX", path], stderr=subprocess.DEVNULL)
    subprocess.run(["rm", "-rf", path], check=True)


class Rig:
    """base/ holds home/, state/ and project/. Commands start in the project."""

    def __init__(self, parent=None):
        self.base = Path(tempfile.mkdtemp(prefix="hf-", dir=parent)).resolve()
        self.home, self.state, self.project = (self.base / n for n in ("home", "state", "project"))
        self.home.mkdir()
        self.project.mkdir()
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "HOLDFAST_STATE_DIR": str(self.state),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            # A sanitizer's report from a background process must fail the test too.
            "ASAN_OPTIONS": f"log_path={self.base}/sanitizer",
            "UBSAN_OPTIONS": f"log_path={self.base}/sanitizer:print_stacktrace=1",
        }
        self.children = []

    def close(self):
        for child in self.children:
            child.kill()
            child.wait()
            for stream in (child.stdin, child.stdout, child.stderr):
                if stream:
                    stream.close()
        if any(self.state.glob("listed/*")):
            for session in self.json("list"):
                if session["state"] in ("running", "paused"):
                    self("kill", session["id"], check=None)
        reports = [path.read_text() for path in self.base.glob("sanitizer.*")]
        # A process that is killed during its leak check leaves a note that reports nothing.
        reports = [text for text in reports if "ERROR: " in text or "runtime error" in text]
        remove_tree(self.base)
        assert not reports, "\n".join(reports)

    def host(
        self, *argv, check=0, input=None, cwd=None, env=None, text=True, timeout=PATIENCE_S * 4
    ):
        """Runs a program on the host. `check` is the status it must give, or None for any."""
        done = subprocess.run(
            argv,
            cwd=cwd or self.project,
            env={**self.env, **(env or {})},
            input=input,
            stdin=subprocess.DEVNULL if input is None else None,
            capture_output=True,
            timeout=timeout,
            text=text,
            errors="surrogateescape" if text else None,
        )
        assert check in (
            None,
            done.returncode,
        ), f"{argv} gave {done.returncode}, not {check}:\n{done.stdout}\n{done.stderr}"
        return done

    def __call__(self, *words, **options):
        """Runs holdfast."""
        return self.host(HOLDFAST, *words, **options)

    def json(self, command, *words, **options):
        return json.loads(self(command, "--json", *words, **options).stdout)

    def sh(self, script, *flags, **options):
        """Runs a shell script in a new session, to its end. That session is then "last"."""
        return self("run", *flags, "--", "sh", "-ec", script, **options)

    def inside(self, session, script, **options):
        """Runs a shell script on a session's staged state; beside its command if that runs."""
        return self("resume", session, "--", "sh", "-ec", script, **options)

    def detach(self, *flags, command=("sleep", "600"), **options):
        """Starts a session in the background, on a pty, and returns its id."""
        return self("run", "--detach", *flags, "--", *command, **options).stdout.strip()

    def start(self, *words, **options):
        """Starts holdfast with pipes, and does not wait."""
        pipe = subprocess.PIPE
        defaults = dict(stdin=pipe, stdout=pipe, stderr=pipe, text=True, cwd=self.project)
        options["env"] = {**self.env, **options.get("env", {})}
        self.children.append(subprocess.Popen([HOLDFAST, *words], **{**defaults, **options}))
        return self.children[-1]

    def events(self, session="last", kind=None):
        lines = self("log", "--json", session).stdout.splitlines()
        return [event for event in map(json.loads, lines) if kind in (None, event["type"])]

    def changes(self, session="last"):
        """{path: kind}"""
        return {change["path"]: change["kind"] for change in self.json("changes", session)}

    def write(self, path, content="", mode=None):
        """`path` is relative to the project, or absolute. Parents are made."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(content))
        if mode is not None:
            path.chmod(mode)
        return path

    def read(self, path):
        return os.fsdecode((self.project / path).read_bytes())

    def git(self, *words, **options):
        return self.host("git", *words, **options).stdout

    def git_init(self):
        """Makes the project a repository, with everything in it committed."""
        self.write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.test\n")
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Start")


def need_program(name):
    import pytest

    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")


def children_of(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return [int(word) for word in found.split()]


def is_running(pid, states="RSDT"):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] in states
    except (FileNotFoundError, ProcessLookupError):
        return False


def supervisor_of(rig, session):
    """The pid behind a running session's socket."""
    folder = os.open(rig.state / "sessions" / rig.json("status", session)["id"], os.O_PATH)
    try:
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(f"/proc/self/fd/{folder}/socket")
            return struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[
                0
            ]
    finally:
        os.close(folder)
