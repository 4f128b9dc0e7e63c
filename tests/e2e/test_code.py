"""`holdfast code`: snippets in a sandboxed interpreter."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from rig import need_program


@pytest.fixture(params=["python", "javascript"])
def code(hf, request):
    """code(python, javascript, *flags) runs whichever is this test's language."""
    python = request.param == "python"
    need_program("python3" if python else "node")

    def run(py, js, *flags, **options):
        snippets = py if python else js
        snippets = [snippets] if isinstance(snippets, str) else snippets
        words = [word for s in snippets for word in ([s] if s.startswith("--") else ["-c", s])]
        return hf("code", "-l", request.param, *flags, *words, **options)

    return run


def test_a_run_gives_both_outputs_and_a_status_and_variables_persist(code):
    done = code(
        [
            "import os, sys; x = 6",
            "print(x * 7); os.system('echo child >&2'); sys.exit(3)",
            "print('not reached')",
        ],
        [
            "const x = 6",
            "console.log(x * 7); require('child_process').execSync("
            "'echo child >&2', {stdio: 'inherit'}); process.exit(3)",
            "console.log('no')",
        ],
        check=3,
    )
    assert (done.stdout, done.stderr) == ("42\n", "child\n")


def test_an_exception_shows_the_codes_own_lines(code):
    done = code("x = 1\nraise ValueError('wrong')", "x = 1\nthrow new Error('wrong')", check=1)
    assert "wrong" in done.stderr and "<code 1>" in done.stderr and "guest." not in done.stderr
    assert "SyntaxError" in code("def (", "function (", check=1).stderr


def test_javascript_awaits_at_the_top_level_and_finishes_its_timers(hf):
    need_program("node")
    done = hf(
        "code",
        "-l",
        "js",
        "-c",
        "const x = await new Promise(r => setTimeout(r, 5, 7))",
        "-c",
        "setTimeout(() => console.log(x), 5)",
        "-c",
        "console.log(typeof (await import('os')).cpus, 'import()')",
        "-c",
        "setInterval(() => {}, 5); await Promise.reject(new Error('late'))",
        check=1,
    )
    assert done.stdout == "7\nfunction import()\n" and "late" in done.stderr


def test_code_comes_from_files_or_the_input_as_saved(hf):
    need_program("node")
    assert hf("code", input="print('piped')").stdout == "piped\n"
    assert hf("code", hf.write("a.py", "\ufeffif 1:\r\n  print('é')\r\n")).stdout == "é\n"
    assert hf("code", hf.write("a.js", "\ufeffconsole.log('é')\r\n")).stdout == "é\n"
    assert "use -c" in hf("code", "print(1)", check=125).stderr
    assert "python or javascript" in hf("code", "-l", "ruby", "-c", "", check=125).stderr


def test_input_is_read_only_output_is_listed_and_the_rest_is_absent(hf):
    hf.write(hf.base / "in/data", "data")
    hf.write(hf.base / "out/old", "old")
    unseen = [str(hf.write("source")), str(hf.write(hf.home / "notes"))]
    script = f"""import os
open('/output/new', 'w').write(open('/input/data').read())
print(os.access('/input/data', os.W_OK), any(map(os.path.exists, {unseen})), end='\\0')"""
    result = hf.json("code", "--input", hf.base / "in", "--output", hf.base / "out", "-c", script)
    assert result == {
        "stdout": "False False\0",
        "stderr": "",
        "exit_code": 0,
        "files": [{"path": "new", "size": 4}],
    }
    assert hf.read(hf.base / "out/new") == "data"
    assert "--output DIR" in hf("code", "-c", "open('lost', 'w')").stderr
    assert hf.json("list") == []


def test_tools_take_and_give_json(code):
    tools = ["--tool", "echo=cat", "--tool", "broken=exit 4", "--tool", "babble=echo {"]
    done = code(
        "print(call_tool('echo', a=[1, 'x'])['a'][1])",
        "console.log(call_tool('echo', {a: [1, 'x']}).a[1])",
        *tools,
    )
    assert done.stdout == "x\n"
    for name, cause in (("broken", "status 4"), ("babble", "JSON"), ("other", "no tool")):
        call = f"call_tool('{name}')"
        stderr = code(call, call, *tools, check=1).stderr
        assert "ToolError" in stderr and cause in stderr


def test_a_tool_that_needs_approval_runs_only_when_allowed(hf):
    flags = ["--tool", "mark=touch marked", "--approve", "mark", "-c", "call_tool('mark', n=1)"]
    assert "PermissionError" in hf("code", *flags, check=1).stderr
    assert "PermissionError" in hf("code", "--approver", "false", *flags, check=1).stderr
    assert not (hf.project / "marked").exists()
    hf("code", "--approver", f"cat >{hf.base}/request", *flags)
    assert (hf.project / "marked").exists()
    request = json.loads(hf.read(hf.base / "request"))
    assert (request["kind"], request["target"], request["detail"]) == ("tool", "mark", '{"n": 1}')


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(201)
        self.send_header("X-Kind", self.headers.get("Content-Type", "none"))
        self.end_headers()
        self.wfile.write(self.command.encode() + body)

    do_GET = do_DELETE = do_POST


def test_http_follows_the_rules(code):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/api/"
        rule = ["--allow-http", f"{url}:GET,POST"]
        done = code(
            f"r = http_post('{url}', [1]); print(r['status'], r['headers']['x-kind'],"
            f" r['body'], http_get('{url}x')['body'])",
            f"r = http_post('{url}', [1]); console.log(r.status, r.headers['x-kind'],"
            f" r.body, http_get('{url}x').body)",
            *rule,
        )
        assert done.stdout == "201 application/json POST[1] GET\n"
        for call in (f"http_delete('{url}')", f"http_get('{url}../other')"):
            assert "PermissionError" in code(call, call, *rule, check=1).stderr
        server.shutdown()


def test_a_hang_times_out_and_can_be_restored(code):
    hang = ["import time; time.sleep(600)"], ["setTimeout(() => {}, 600000)"]
    assert "time limit" in code(*hang, "--timeout", "100ms", check=124).stderr
    done = code(
        hang[0] + ["--restore", "print('back')"],
        hang[1] + ["--restore", "console.log('back')"],
        "--timeout",
        "1s",
    )
    assert done.stdout == "back\n"


def test_a_hanging_tool_ends_with_the_run(hf):
    result = hf.json(
        "code",
        "--tool",
        "slow=sleep 600",
        "--timeout",
        "500ms",
        "-c",
        "call_tool('slow')",
        check=124,
    )
    assert (result["error"], result["exit_code"]) == ("timeout", None)


def test_memory_and_stack_limits_apply(code):
    def grab(megabytes, **options):
        return code(
            f"x = bytearray({megabytes} << 20)",
            f"x = Buffer.alloc({megabytes} << 20)",
            "--memory",
            "64M",
            **options,
        )

    grab(16)
    assert "Error" in grab(128, check=1).stderr
    deep = (
        "import resource; assert resource.getrlimit(resource.RLIMIT_STACK)[1] > 1 << 20",
        "(function down(n) { return n && down(n - 1) + 1 })(20000)",
    )
    code(*deep)
    code(*deep, "--stack", "512K", check=1)


def test_a_snapshot_is_refused_while_a_thread_runs(hf):
    start = "import threading as t; e = t.Event(); x = t.Thread(target=e.wait); x.start()"
    assert "join them first" in hf("code", "-c", start, "--snapshot", check=None).stderr
    hf("code", "-c", f"{start}; e.set(); x.join()", "--snapshot")


def test_snapshots_on_the_command_line(hf):
    done = hf(
        "code",
        "-c",
        "x = 1",
        "--snapshot",
        "-c",
        "x = y = 2",
        "--restore",
        "-c",
        "print(x, 'y' in dir())",
    )
    assert done.stdout == "1 False\n"


def test_a_missing_interpreter_is_named(hf):
    (hf.base / "bin").mkdir()
    for name in ("sh", "sleep"):
        (hf.base / "bin" / name).symlink_to(f"/bin/{name}")
    for language, program in (("python", "python3"), ("javascript", "node")):
        done = hf("code", "-l", language, "-c", "", env={"PATH": str(hf.base / "bin")}, check=125)
        assert program in done.stderr and "not found" in done.stderr
