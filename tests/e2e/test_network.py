"""The four network modes, against servers of our own."""

import json
import os
import shlex
import socket
import urllib.request

import pytest

from asking import Approver, refused
from rig import HOLDFAST, need_program, wait_for
from servers import free_port, read_all, tcp_server, web_server
from test_overlay import with_mounts

NAMES = "ok.test a.ok.test notok.test other.test"


@pytest.fixture
def web(hf):
    hf.write(hf.base / "site/hello", "hello\n")
    with web_server(hf.base / "site") as server:
        yield server


def named(hf, script, *flags, check=0):
    """Runs a script on a host where NAMES lead to its loopback."""
    hosts = hf.write(hf.base / "hosts", f"127.0.0.1 localhost {NAMES}\n")
    words = shlex.join(map(str, ("run", *flags, "--", "sh", "-ec", script)))
    return with_mounts(hf, f"mount --bind {hosts} /etc/hosts; hf {words}", check=check)


def certificate(hf, names):
    """A self-signed one with its key, as ca.pem in the project."""
    hf.host(
        "sh",
        "-ec",
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ca.pem "
        f"-out ca.pem -subj /CN=test -addext subjectAltName={names}",
    )
    return hf.project / "ca.pem"


def allow(server, name="ok.test"):
    return ("--allow-host", name, "--allow-host", f"127.0.0.1:{server.port}")


CLIENTS = {
    "curl": "curl -fsS --cacert ca.pem $URL/hello",
    "curl without a proxy": "curl -fsS --noproxy '*' --cacert ca.pem $URL/hello",
    "python3": 'SSL_CERT_FILE=ca.pem python3 -c "import urllib.request as r; '
    "print(r.urlopen('$URL/hello').read().decode(), end='')\"",
    "node": "NODE_EXTRA_CA_CERTS=ca.pem node -e \"fetch('$URL/hello').then(r => r.text())"
    ".then(t => process.stdout.write(t) && t == 'hello\\n' || process.exit(1))\"",
    "git": "GIT_SSL_CAINFO=ca.pem git clone -q $URL/repo.git /tmp/clone && cat /tmp/clone/hello",
    "npm": "npm view --cafile ca.pem --fetch-retries 0 --registry $URL package description",
}


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("client", CLIENTS)
def test_clients_reach_an_allowed_name_and_no_other(hf, client, scheme):
    need_program(client.split()[0])
    site = hf.base / "site"
    hf.write("hello", "hello\n")
    hf.git_init()
    pem = certificate(hf, "DNS:ok.test,DNS:other.test")
    hf.host(
        "sh",
        "-ec",
        f"git clone -q --bare . {site}/repo.git; cp hello {site};"
        f"git -C {site}/repo.git update-server-info",
    )
    version = {"name": "package", "version": "1.0.0", "description": "hello"}
    hf.write(
        site / "package",
        json.dumps(
            {"name": "package", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        ),
    )
    with web_server(site, pem if scheme == "https" else None) as server:
        url = f"{scheme}://ok.test:{server.port}"
        script = refused(f"URL={url.replace('ok.', 'other.')}; {CLIENTS[client]}")
        done = named(hf, f"{script}URL={url}; {CLIENTS[client]}", *allow(server))
    assert (
        done.stdout.endswith("hello\n") and f"--allow-host other.test:{server.port}" in done.stderr
    )
    assert {headers.get("Host", headers.get("host")) for _, _, headers in server.seen} == {
        f"ok.test:{server.port}"
    }
    verdicts = {(event["host"], event["decision"]) for event in hf.events(kind="connection")}
    assert {("ok.test", "allow"), ("other.test", "deny")} <= verdicts


def test_a_suffix_matches_whole_labels_in_any_case(hf, web):
    def get(name):
        return f"curl -fsS http://{name}:{web.port}/hello"

    done = named(
        hf,
        refused(get("notok.test"), get("ok.test")) + f"{get('A.OK.Test.')}",
        *allow(web, "*.ok.test"),
    )
    assert done.stdout == "hello\n" and len(web.seen) == 1


def test_a_name_that_leads_to_loopback_needs_a_yes_for_the_address(hf, web):
    get = f"curl -sS http://ok.test:{web.port}/hello"
    assert "private address" in named(hf, get, "--allow-host", "ok.test").stdout
    assert "private address" in named(hf, get, "--allow-host", "*").stdout
    approver = Approver(hf)
    assert named(hf, get, *approver.flags).stdout == "hello\n" and len(web.seen) == 1
    assert [(r["kind"], r["target"], r["command"].split()[0]) for r in approver.requests()] == [
        ("net", f"ok.test:{web.port}", "curl"),
        ("net", f"127.0.0.1:{web.port}", "curl"),
    ]


def test_a_held_connection_goes_on_when_it_is_answered(hf, web):
    session = hf.detach("--allow-host", f"127.0.0.1:{web.port}")
    get = f"curl -fsS --noproxy '' http://localhost:{web.port}/hello"
    for words, status in ((("deny",), 22), (("allow",), 0), (("allow", "--scope", "path"), 0)):
        job = hf.start("resume", session, "--", "sh", "-c", get)
        request = wait_for(lambda: hf.json("pending", session))[0]
        hf("answer", session, str(request["id"]), *words)
        assert job.wait() == status
    assert hf.inside(session, get).stdout == "hello\n" and len(web.seen) == 3
    assert wait_for(lambda: hf.events(session, "disconnect"))[0]["received"] > 6
    assert hf.json("metrics", session)["received_bytes"] > 18


def test_names_are_answered_inside_without_a_question(hf):
    approver = Approver(hf)
    assert (
        "secret.example.test" in hf.sh("getent hosts secret.example.test", *approver.flags).stdout
    )
    assert approver.requests() == []


def test_noise_is_denied_quietly_and_counted(hf):
    config = hf.write(hf.base / "quiet.ini", "quiet_host = noise.test\n")
    approver = Approver(hf)
    done = hf.sh(
        "for n in 1 2 3; do curl -s http://noise.test; done >/dev/null",
        "--config",
        config,
        *approver.flags,
    )
    assert done.stderr == "" and approver.requests() == []
    assert sum(event["count"] for event in hf.events(kind="net_quiet")) >= 2


SPEAK = """
import socket, sys, time
link = socket.create_connection((sys.argv[1], int(sys.argv[2])))
print(link.recv(5).decode())
time.sleep(float(sys.argv[3]))
link.sendall(b'x' * 3000000)
link.shutdown(socket.SHUT_WR)
print(link.recv(99).decode())
"""


@pytest.mark.timeout(300)
@pytest.mark.parametrize("silence_s", [0, pytest.param(185, marks=pytest.mark.slow)])
@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_server_that_speaks_first_a_silence_and_a_half_close(hf, address, silence_s, monkeypatch):
    def talk(link):
        link.sendall(b"first")
        link.sendall(str(len(read_all(link))).encode())

    if address == "::1" and not os.path.exists("/proc/net/if_inet6"):
        pytest.skip("this kernel has no IPv6")
    monkeypatch.setattr("rig.PATIENCE_S", 60)
    hosts = hf.write(hf.base / "hosts", f"{address} db.test\n")
    hf.write("speak.py", SPEAK)
    with tcp_server(talk, address) as server:
        rule = f"'[::1]:{server.port}'" if ":" in address else f"{address}:{server.port}"
        done = with_mounts(
            hf,
            f"mount --bind {hosts} /etc/hosts; hf run --allow-host db.test "
            f"--allow-host {rule} -- python3 speak.py db.test {server.port} {silence_s}",
        )
    assert done.stdout == "first\n3000000\n"


def test_a_websocket_upgrade_passes_through_the_proxy(hf):
    def talk(link):
        assert b"upgrade: websocket" in link.recv(999).lower()
        link.sendall(b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        link.sendall(link.recv(99).upper())

    with tcp_server(talk) as server:
        done = hf(
            "run",
            *allow(server),
            "--",
            "python3",
            "-c",
            f"""{PROXY}
link = proxy()
link.sendall(b'GET http://127.0.0.1:{server.port}/ HTTP/1.1\\r\\nHost: x\\r\\n'
             b'Connection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n')
assert b' 101 ' in link.recv(999)
link.sendall(b'frame')
print(link.recv(99).decode())""",
        )
    assert done.stdout == "FRAME\n"


def test_the_hosts_own_proxy_is_chained_to(hf):
    heads = []

    def proxy(link):
        heads.append(link.recv(999).decode())
        link.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        link.recv(999)
        link.sendall(b"HTTP/1.0 200 OK\r\n\r\nchained")

    hosts = hf.write(hf.base / "hosts", "93.184.0.1 far.test\n")
    with tcp_server(proxy) as server:
        done = with_mounts(
            hf,
            f"mount --bind {hosts} /etc/hosts; export https_proxy=http://"
            f"user:word@127.0.0.1:{server.port}; hf run --allow-host far.test -- "
            "sh -c 'curl -sp http://far.test; env | grep user:word || :'",
        )
    assert done.stdout == "chained" and heads[0].startswith("CONNECT far.test:80 ")
    assert "dXNlcjp3b3Jk" in heads[0]


def test_none_has_no_interface_and_loopback_only_its_own(hf, web):
    own = (
        "python3 -c \"import socket as s; own = s.create_server(('127.0.0.1', 0));"
        's.create_connection(own.getsockname())"'
    )
    host = f"curl -fsS --noproxy '*' http://127.0.0.1:{web.port}/hello"
    hf.sh(refused(own), "--net", "none")
    hf.sh(refused(host) + own, "--net", "loopback")
    hf.sh(refused(host) + own)
    assert web.seen == []


def test_bridged_reaches_out_but_not_the_hosts_loopback(hf):
    need_program("pasta")
    if not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("/dev/net/tun cannot be opened")
    hf.write("hello", "hello\n")
    inside = refused(
        "curl -fsm2 http://127.0.0.1:8000/hello", "curl -fsm2 http://10.9.0.1:8000/hello"
    )
    hf.write(hf.base / "inside", inside + "curl -fsSm9 http://10.9.0.3:8001/hello")
    done = hf.host(
        "unshare",
        "-Urn",
        "sh",
        "-ec",
        f"""
        ip link set lo up; ip link add near type veth peer far; ip link set near up
        ip link set far up; ip addr add 10.9.0.2/24 dev near; ip addr add 10.9.0.3/32 dev lo
        ip route add default via 10.9.0.1
        timeout 20 python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 & one=$!
        timeout 20 python3 -m http.server -b 10.9.0.3 8001 >/dev/null 2>&1 & two=$!
        trap 'kill $one $two' EXIT
        curl -s --retry 9 --retry-connrefused 127.0.0.1:8000/hello 10.9.0.3:8001/hello >/dev/null
        unshare --map-user=1000 --map-group=1000 {HOLDFAST} run --net bridged -- sh <../inside""",
    )
    assert done.stdout == "hello\n"


def test_ports_are_opened_in_both_directions_also_while_running(hf, web):
    hf.write("inner", "inner\n")
    get = f"curl -fsS http://localhost:{web.port}/hello"
    assert hf.sh(get, "--host-port", str(web.port)).stdout == "hello\n"
    port = free_port()
    session = hf.detach(command=("python3", "-m", "http.server", "-b", "127.0.0.1", str(port)))
    hf.inside(session, refused(get))
    hf("network", session, "--host-port", str(web.port))
    assert hf.inside(session, get).stdout == "hello\n"
    assert wait_for(lambda: hf.events(session, "listen"))[0]["port"] == port
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
    hf("publish", session, str(port))
    assert urllib.request.urlopen(f"http://127.0.0.1:{port}/inner").read() == b"inner\n"
    assert str(port) in hf("run", "--publish", str(port), "--", "true", check=125).stderr


def test_http_rules_allow_single_methods_under_a_prefix(hf, web):
    url = f"http://127.0.0.1:{web.port}"

    def curl(path, *flags):
        return f"curl -fsS --noproxy '' --path-as-is {' '.join(flags)} {url}{path}"

    done = hf.sh(
        refused(
            curl("/api/echo", "-d x"),
            curl("/hello"),
            curl("/api/../hello"),
            curl("/apix/echo"),
            curl(f"/api/to/@127.0.0.1:{web.port}/hello", "-L"),
        )
        + curl("/api/echo"),
        "--allow-http",
        f"{url}/api:GET",
    )
    assert json.loads(done.stdout)["method"] == "GET"
    assert all(method == "GET" and path.startswith("/api/") for method, path, _ in web.seen)


def test_an_https_rule_is_reached_through_the_proxy_s_address_and_checks_the_certificate(hf):
    pem = certificate(hf, "IP:127.0.0.1")
    with web_server(hf.base, pem) as server:
        url = f"https://127.0.0.1:{server.port}/api"
        script = f'curl -fsS "$http_proxy/{url}/echo"'
        hf.sh(refused(script), "--allow-http", url)
        done = hf.sh(script, "--allow-http", url, env={"SSL_CERT_FILE": str(pem)})
    assert json.loads(done.stdout)["method"] == "GET"


def test_a_kept_key_never_enters_the_sandbox(hf, web):
    done = hf.sh(
        'env; curl -fsS -H "x-api-key: $KEY" -d question $BASE/echo',
        "--keep-key",
        f"KEY,BASE,http://127.0.0.1:{web.port}/v1",
        env={"KEY": "made-up-secret"},
    )
    assert "made-up-secret" not in done.stdout + hf("log", "last").stdout
    assert done.stdout.endswith('"body": "question"}')
    assert [(path, headers["x-api-key"]) for _, path, headers in web.seen] == [
        ("/v1/echo", "made-up-secret")
    ]


PROXY = """
import os, socket
def proxy():
    host, port = os.environ['http_proxy'].split('//')[1].strip('/').split(':')
    return socket.create_connection((host, int(port)), 20)
"""


def test_bad_requests_and_floods_are_refused_and_the_session_goes_on(hf, web):
    hf.write(
        "bad.py",
        PROXY
        + f"""
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
start = b'GET http://127.0.0.1:{web.port}/hello HTTP/1.1'
for head in (b'\\0\\xff' * 99, start + b'\\nHost: x\\n\\n', start + b'\\r\\nHost : x\\r\\n\\r\\n',
             start + b'\\r\\nA: b\\r\\n c\\r\\n\\r\\n', b'CONNECT x:99999 HTTP/1.1\\r\\n\\r\\n',
             start + b'\\r\\nA: ' + b'b' * 99999):
    link = proxy()
    link.sendall(head)
    assert link.recv(99).startswith(b'HTTP/1.1 4'), head[:99]
server = open('/etc/resolv.conf').read().split('nameserver')[1].split()[0]
for size in range(600):
    query = b'\\0\\1\\1\\0\\0\\1' + b'\\xc0\\x0c' * size
    socket.socket(type=socket.SOCK_DGRAM).sendto(query, (server, 53))
idle = [proxy() for _ in range(900)]
""",
    )
    done = hf.sh(
        f"python3 bad.py; curl -fsS --noproxy '' http://127.0.0.1:{web.port}/hello", *allow(web)
    )
    assert done.stdout == "hello\n" and len(web.seen) == 1


@pytest.mark.parametrize("quiet, ports", [("false", [3000, 40000]), ("true", [3000])])
def test_listeners_on_random_ports_can_go_unoffered(hf, quiet, ports):
    config = hf.write(hf.base / "policy.ini", f"quiet_random_ports = {quiet}\n")
    serve = "import socket; s = [socket.create_server(('', p)) for p in (40000, 3000)]; input()"
    session = hf.detach("--config", config, command=("python3", "-c", serve))

    def offered():
        return sorted(offer["port"] for offer in hf.json("network", session)["offers"])

    wait_for(lambda: 3000 in offered())
    assert offered() == ports
