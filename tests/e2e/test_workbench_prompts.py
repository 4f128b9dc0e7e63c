"""The prompt panel, and the grants that its answers leave."""

import http.server
import socket
import sys
import threading

import pytest
from asking import needs_fuse
from rig import wait_for
from tmux_rig import PREFIX, holdfast_terminal

# Writes each file that it is told to, and says how that went.
WRITER = ("sh", "-c", 'while read f; do sh -c "echo x >$f" && echo wrote $f || echo no $f; done')


@pytest.fixture
def asking(hf):
    hf.write("dir/keep")
    return hf.detach("--name", "writer", "--mode", "ask", command=WRITER)


@needs_fuse
def test_a_prompt_names_the_request_and_takes_no_keys(hf, asking):
    with holdfast_terminal(hf, "attach", asking) as screen:
        screen.wait("ask  net:ask")
        screen.type("one\r")
        screen.wait("Approval · writer", "echo x >one", f"{hf.project}/one", "y once", "n deny")
        assert screen.ask("window_bell_flag") == "1"
        screen.type("yaA")
        screen.paste("\x1cy")
        screen.wait("yaAy")
        assert len(hf.json("pending", asking)) == 1
        screen.keys("C-u", PREFIX, "n")
        screen.wait("no one")
        assert not (hf.project / "one").exists()
        screen.type("two\r")
        screen.wait(f"{hf.project}/two")
        screen.click(*screen.find("y once"))
        screen.wait("wrote two")
        assert hf.read("two") == "x\n"


@needs_fuse
def test_a_prompt_is_seen_from_another_session_and_any_view(hf, asking):
    hf.detach("--name", "bystander")
    with holdfast_terminal(hf, "attach", asking) as own, holdfast_terminal(
        hf, "attach", "bystander", size=(160, 50)
    ) as screen:
        own.wait("Agent")
        own.type("one\r")
        screen.wait("Approval · writer", "waiting")
        for view, sign in (("2", "help"), ("3", "Events"), ("4", "play")):
            screen.keys(PREFIX, view)
            screen.wait(sign, "Approval · writer")
        screen.keys(PREFIX, "y")
        own.wait("wrote one")
        own.wait_gone("Approval")


@needs_fuse
def test_a_grant_is_listed_and_revoked(hf, asking):
    with holdfast_terminal(hf, "attach", asking) as screen:
        screen.wait("Agent")
        screen.type("dir/a\r")
        screen.wait("f this directory")
        screen.keys(PREFIX, "f")
        screen.type("dir/b\r")
        screen.wait("wrote dir/b")
        screen.keys(PREFIX, "e")
        screen.wait("Grants", "allow session", f"{hf.project}/dir")
        screen.keys("Enter")
        screen.wait("Revoked")
        screen.type("dir/c\r")
        screen.wait("Approval", "dir/c")


class Hello(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_a_connection_is_asked_about_and_shows_in_activity(hf):
    with http.server.HTTPServer(("127.0.0.1", 0), Hello) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        target = f"127.0.0.1:{server.server_port}"
        fetch = (
            "import os, http.client as c; h = c.HTTPConnection(os.environ['http_proxy'][7:]);"
            f"h.request('GET', 'http://{target}/'); print('got', h.getresponse().status);"
            "h.close(); input()"
        )
        with holdfast_terminal(hf, "run", "--", sys.executable, "-c", fetch) as screen:
            screen.wait(f"wants to connect to {target}", "a this session")
            screen.keys(PREFIX, "y")
            screen.wait("got 204")
            screen.keys(PREFIX, "3")
            screen.wait("connection", target)


def test_a_listener_inside_is_offered(hf):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = (
        f"import socket; s = socket.create_server(('127.0.0.1', {port}));"
        "s.accept()[0].sendall(b'hello'); input()"
    )
    with holdfast_terminal(hf, "run", "--", sys.executable, "-c", serve) as screen:
        screen.wait("New listener", f"localhost:{port}")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))
        screen.keys(PREFIX, "y")
        screen.wait(f"Published as localhost:{port}")
        with socket.create_connection(("127.0.0.1", port)) as connection:
            assert wait_for(lambda: connection.recv(5)) == b"hello"
