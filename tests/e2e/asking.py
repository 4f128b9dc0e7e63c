"""Helpers for the tests of approvals."""

import json
import os
import shlex
from pathlib import Path

import pytest

from rig import wait_for

needs_fuse = pytest.mark.skipif(
    not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="/dev/fuse cannot be opened"
)


def refused(*steps):
    """Shell lines that end the script if any step succeeds, which `! step` would not."""
    return "".join(f"if ({step}); then exit 9; fi\n" for step in steps)


class Approver:
    """An --approver that records each request, and then runs `verdict`."""

    def __init__(self, hf, verdict="true"):
        self.log = hf.base / "requests.jsonl"
        self.log.write_text("")
        self.flags = ("--approver", f"cat >>{shlex.quote(str(self.log))}; {verdict}")

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def asked(self):
        return [(request["op"], Path(request["target"]).name) for request in self.requests()]


class Asking:
    """A live session whose project is an approval root, and a person who answers for it."""

    def __init__(self, hf, *flags):
        self.hf = hf
        self.id = hf.detach("--mode", "ask", *flags)

    def start(self, script):
        return self.hf.start("resume", self.id, "--", "sh", "-ec", script)

    def sh(self, script, **options):
        """Runs a script that must raise no prompt."""
        return self.hf.inside(self.id, script, **options).stdout

    def pending(self):
        return self.hf.json("pending", self.id)

    def next(self):
        return wait_for(self.pending, "a request")[0]

    def answer(self, *words):
        request = self.next()
        self.hf("answer", self.id, str(request["id"]), *words)
        return request

    def run(self, script, *words, status=0):
        """Runs a script that must raise one prompt, answers that, and returns it."""
        job = self.start(script)
        request = self.answer(*words)
        wait_for(lambda: job.poll() is not None or self.pending(), "the job to end")
        assert self.pending() == []
        assert job.wait() == status, job.stderr.read()
        return request

    def gateway_pid(self):
        return gateway_pid(self.hf)


def gateway_pid(hf):
    """The file gateway of this rig's one live session."""
    marker = f"HOLDFAST_STATE_DIR={hf.state}\0".encode()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "holdfast-files\n":
                if marker in (process / "environ").read_bytes():
                    return int(process.name)
        except OSError:
            continue
    raise AssertionError("there is no file gateway")
