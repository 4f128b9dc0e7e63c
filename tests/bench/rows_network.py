"""Tunnels through the gateway, beside tinyproxy."""

import statistics
import subprocess

from harness import Row, medians
from rig import wait_for
from servers import free_port, tcp_server

CLIENT = """
import os, resource, socket, sys, time
mode, port, proxy = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
host, _, through = (proxy or os.environ['http_proxy'][7:].strip('/')).partition(':')
def connect(order):
    link = socket.create_connection((host, int(through)))
    if through != port:
        link.sendall(f'CONNECT 127.0.0.1:{port} HTTP/1.1\\r\\nHost: x\\r\\n\\r\\n'.encode())
        while not link.recv(999).endswith(b'\\r\\n\\r\\n'):
            pass
    link.sendall(order)
    assert link.recv(1)
    return link
start = time.perf_counter()
if mode == 'bulk':
    link, room = connect(b'b'), bytearray(1 << 20)
    while link.recv_into(room):
        pass
else:
    links = [connect(b'h') if mode == 'hold' else connect(b'h').close() for _ in range(1000)]
print((time.perf_counter() - start) * 1000)
"""


def talk(link):
    order, block = link.recv(1), bytes(1 << 20)
    link.sendall(b"x")
    for _ in range(1024 if order == b"b" else 0):
        link.sendall(block)
    if order == b"h":
        link.recv(1)


def bench_tunnels(rig):
    rig.write("client.py", CLIENT)
    port = free_port()
    config = rig.write(
        rig.base / "tiny.conf", f"Port {port}\nListen 127.0.0.1\nLogLevel Critical\n"
    )
    rig.children.append(
        subprocess.Popen(["tinyproxy", "-d", "-c", config], stdout=subprocess.DEVNULL)
    )
    with tcp_server(talk) as server:
        session = rig.detach("--allow-host", f"127.0.0.1:{server.port}")
        wait_for(lambda: str(port) in rig.host("ss", "-ltn").stdout)

        def inside(mode):
            return lambda: float(
                rig.inside(session, f"python3 client.py {mode} {server.port} ''").stdout
            )

        def outside(mode, through):
            return lambda: float(
                rig.host(
                    "python3", "client.py", mode, str(server.port), f"127.0.0.1:{through}"
                ).stdout
            )

        times = medians(inside("bulk"), outside("bulk", port), runs=5)
        yield Row("1 GB through a tunnel", times[0], "tinyproxy", times[1], target="2x")
        times = medians(inside("each"), outside("each", port), outside("each", server.port), runs=3)
        yield Row(
            "Time added to a connection",
            (times[0] - times[2]) / 1000,
            "tinyproxy",
            (times[1] - times[2]) / 1000,
            target="under 1 ms",
        )
        yield Row(
            "Opening and holding 1,000 tunnels",
            statistics.median(inside("hold")() for _ in range(3)),
        )
