"""`holdfast mcp`, as a client sees it."""

import itertools
import json
import os

import pytest

from rig import HOLDFAST, need_program, wait_for

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Client:
    def __init__(self, hf, *flags):
        self.server = hf.start("mcp", *flags)
        self.ids = itertools.count()

    def send(self, method, params, **fields):
        print(
            json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}),
            file=self.server.stdin,
            flush=True,
        )

    def receive(self):
        return json.loads(self.server.stdout.readline())

    def ask(self, method, **params):
        self.send(method, params, id=next(self.ids))
        return self.receive()

    def tool(self, name, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)["result"]
        return result["content"][0]["text"], result["isError"]

    def python(self, code, **more):
        return self.tool("execute_code", language="python", code=code, **more)


def test_both_eras_of_the_protocol_list_the_same_harmless_tools(hf):
    client = Client(hf)
    hello = client.ask("initialize", protocolVersion="2025-06-18", capabilities={})["result"]
    assert hello["protocolVersion"] == "2025-06-18"
    assert client.ask("server/discover", _meta=META)["result"]["supportedVersions"] == [
        "2026-07-28"
    ]
    for params in ({}, {"_meta": META}):
        assert [tool["name"] for tool in client.ask("tools/list", **params)["result"]["tools"]] == [
            "execute_code",
            "run_command",
            "list_changes",
            "diff_changes",
        ]
    client.server.stdin.close()
    assert client.server.wait() == 0


def test_each_call_is_clean_unless_a_state_is_named(hf):
    client = Client(hf)
    assert client.python("x = 1; print(x)") == ("1\n", False)
    text, failed = client.python("print(x)")
    assert failed and "NameError" in text
    client.python("x = 2", state="mine")
    assert client.python("print(x)", state="mine") == ("2\n", False)
    assert client.python("print(x)", state="mine", reset=True)[1]


def test_commands_are_staged_for_the_person(hf):
    client = Client(hf, "--mode", "rw")
    assert client.tool("run_command", command="echo new >a; exit 3") == ("[exit code 3]", True)
    assert client.tool("run_command", command="cat a") == ("new\n", False)
    assert "added a" in client.tool("list_changes")[0] and "+new" in client.tool("diff_changes")[0]
    assert os.listdir(hf.project) == [] and client.tool("list_changes", session="last")[1]
    assert client.tool("run_command", command=f"{HOLDFAST} apply last --all")[1]
    hf("apply", "last", "--all")
    assert hf.read("a") == "new\n"


def test_a_request_waits_for_the_person(hf):
    client = Client(hf)
    client.send(
        "tools/call", {"name": "run_command", "arguments": {"command": "curl -s x.test"}}, id=1
    )
    session = wait_for(lambda: hf.json("list"))[0]["id"]
    request = wait_for(lambda: hf.json("pending", session))[0]
    hf("answer", session, str(request["id"]), "deny")
    assert "not allowed" in client.receive()["result"]["content"][0]["text"]


def test_a_call_is_cancelled_and_gets_no_reply(hf):
    client = Client(hf)
    client.send(
        "tools/call", {"name": "run_command", "arguments": {"command": "sleep 600"}}, id="x"
    )
    wait_for(lambda: hf.json("list"))
    assert client.ask("ping")["result"] == {}
    client.send("notifications/cancelled", {"requestId": "x"})
    assert client.python("print(1)") == ("1\n", False)


def test_bad_messages_get_errors_and_the_server_goes_on(hf):
    client = Client(hf)
    for line, code in (
        ("{", -32700),
        ("[]", -32600),
        ("[" * 99999, -32700),
        ("x" * (17 << 20), -32600),
    ):
        print(line, file=client.server.stdin, flush=True)
        assert client.receive()["error"]["code"] == code
    assert client.ask("nope")["error"]["code"] == -32601
    assert client.ask("tools/call", name="apply")["error"]["code"] == -32602
    assert client.tool("execute_code", language="cobol", code="")[1]
    assert client.python("print(1)") == ("1\n", False)


@pytest.mark.agents
def test_the_official_typescript_client(hf, agents):
    need_program("node")
    done = hf.host(
        "node",
        "--input-type=module",
        "-e",
        """
        import { Client } from "@modelcontextprotocol/sdk/client/index.js";
        import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
        const client = new Client({ name: "test", version: "1" });
        await client.connect(new StdioClientTransport(
            { command: process.argv[1], args: ["mcp"], env: process.env }));
        const result = await client.callTool(
            { name: "execute_code",
              arguments: { language: "javascript", code: "console.log(6 * 7)" } });
        console.log((await client.listTools()).tools.length, result.content[0].text);
        await client.close();""",
        HOLDFAST,
        cwd=agents,
    )
    assert done.stdout.split() == ["4", "42"]
