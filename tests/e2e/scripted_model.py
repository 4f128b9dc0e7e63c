"""A stand-in for the model APIs, which leads a real agent through a fixed list of actions.

It listens on loopback and calls nobody. A conversation that mentions TRIGGER gets the next
action as a call of the agent's own tool, and FINISHED once every action has a result.
"""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

TRIGGER = "follow-the-script"
FINISHED = "script-finished"

Json = dict[str, Any]


@dataclass
class Call:
    """A tool call. `tool` need only be the end of the name that the agent gave the tool."""

    tool: str
    arguments: Json


@dataclass
class Shell:
    command: str


@dataclass
class Write:
    path: str
    text: str


@dataclass
class Read:
    path: str


@dataclass
class Edit:
    """Replaces one whole line."""

    path: str
    before: str
    after: str


Action = Call | Shell | Write | Read | Edit


@dataclass
class Toolset:
    """What an agent calls its file tools and their arguments."""

    shell: str
    write: str
    read: str
    edit: str
    path: str = "file_path"
    before: str = "old_string"
    after: str = "new_string"
    edit_reason: str | None = None

    def call(self, action: Shell | Write | Read | Edit) -> Call:
        if isinstance(action, Shell):
            return Call(self.shell, {"command": action.command, "description": "scripted"})
        arguments = {self.path: action.path}
        if isinstance(action, Read):
            return Call(self.read, arguments)
        if isinstance(action, Write):
            return Call(self.write, arguments | {"content": action.text})
        if self.edit_reason:
            arguments[self.edit_reason] = "scripted"
        return Call(self.edit, arguments | {self.before: action.before, self.after: action.after})


TOOLSETS = [
    Toolset("Bash", "Write", "Read", "Edit"),
    Toolset("bash", "write", "read", "edit", "filePath", "oldString", "newString"),
    Toolset("run_shell_command", "write_file", "read_file", "replace", edit_reason="instruction"),
]


def as_codex_command(action: Shell | Write | Read | Edit) -> str:
    """Codex does everything through its shell, where `apply_patch` is its editor."""
    if isinstance(action, Shell):
        return action.command
    if isinstance(action, Read):
        return f"cat {action.path}"
    if isinstance(action, Write):
        lines = [f"*** Add File: {action.path}"] + ["+" + x for x in action.text.splitlines()]
    else:
        lines = [f"*** Update File: {action.path}", "@@", "-" + action.before, "+" + action.after]
    return "\n".join(["apply_patch <<'END'", "*** Begin Patch", *lines, "*** End Patch", "END"])


def choose_call(action: Action, offered: list[str]) -> Call:
    if isinstance(action, Call):
        name = next((name for name in offered if name.endswith(action.tool)), action.tool)
        return Call(name, action.arguments)
    for toolset in TOOLSETS:
        if toolset.read in offered:
            return toolset.call(action)
    return Call("exec_command", {"cmd": as_codex_command(action), "yield_time_ms": 60000})


def objects_in(value: Any) -> Iterator[Json]:
    """Every JSON object within `value`, in document order."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def is_tool_result(item: Json) -> bool:
    return item.get("type") in ("tool_result", "function_call_output") or "functionResponse" in item


def anthropic_events(reply: Call | str, model: str) -> list[Json]:
    tag = uuid.uuid4().hex
    if isinstance(reply, Call):
        start: Json = {"type": "tool_use", "id": f"toolu_{tag}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{tag}", "type": "message", "role": "assistant", "model": model}
    reason = "tool_use" if isinstance(reply, Call) else "end_turn"
    return [
        {"type": "message_start", "message": head | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_events(reply: Call | str) -> list[Json]:
    tag = uuid.uuid4().hex
    if isinstance(reply, Call):
        item: Json = {"type": "function_call", "call_id": tag, "name": reply.tool}
        item["arguments"] = json.dumps(reply.arguments)
    else:
        item = {"type": "message", "id": f"msg_{tag}", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": reply}]
    return [
        {"type": "response.created", "response": {"id": tag}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": tag}},
    ]


def gemini_event(reply: Call | str) -> Json:
    part: Json = {"text": reply}
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


class Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps the test output clean."""

    def respond(self, kind: str, body: str) -> None:
        data = body.encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, events: list[Json]) -> None:
        body = ""
        for event in events:
            if "type" in event:
                body += f"event: {event['type']}\n"
            body += f"data: {json.dumps(event)}\n\n"
        self.respond("text/event-stream", body)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        self.server.headers_seen.append(str(self.headers))
        if endpoint == "messages":
            self.stream(anthropic_events(self.server.reply_to(request), request["model"]))
        elif endpoint == "responses":
            self.stream(openai_events(self.server.reply_to(request)))
        elif endpoint == "streamGenerateContent":
            self.stream([gemini_event(self.server.reply_to(request))])
        elif endpoint == "generateContent":
            self.respond("application/json", json.dumps(gemini_event("ok")))
        else:
            self.send_error(404)


class ScriptedModel(ThreadingHTTPServer):
    """Serves from a thread inside a `with` block. `results` holds what the tools returned."""

    def __init__(self, actions: Sequence[Action]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.actions = actions
        self.results: list[str] = []
        self.headers_seen: list[str] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> ScriptedModel:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()

    def reply_to(self, request: Json) -> Call | str:
        history = request.get("messages") or request.get("input") or request.get("contents")
        offered = [
            item["name"]
            for item in objects_in(request.get("tools"))
            if isinstance(item.get("name"), str)
        ]
        if not offered or TRIGGER not in json.dumps(history):
            return "ok"
        self.results = [json.dumps(item) for item in objects_in(history) if is_tool_result(item)]
        if len(self.results) >= len(self.actions):
            return FINISHED
        return choose_call(self.actions[len(self.results)], offered)
