"""The user's own tools and warm caches work inside, without the credentials beside them."""

import json
import os
import shutil
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from rig import need_program, snapshot

SCRIPT = "#!/bin/sh\necho {}\n"


def test_path_directories_and_their_links_show_but_not_their_parents(hf):
    hf.write(hf.home / "tools/bin/direct", SCRIPT.format("direct"), 0o755)
    hf.write(hf.home / "apps/v1/linked", SCRIPT.format("linked"), 0o755)
    (hf.home / "apps/current").symlink_to("v1")
    (hf.home / "tools/bin/linked").symlink_to("../../apps/current/linked")
    for name in ("tools/token", "apps/v1/token", "token"):
        hf.write(hf.home / name, "secret")
    (hf.home / "tools/bin/data").symlink_to("../token")
    env = {"PATH": f"{hf.home}:{hf.home}/tools/bin:{hf.env['PATH']}"}
    done = hf.sh("direct; linked; ! grep -R secret ~ 2>/dev/null; test ! -w ~/tools/bin", env=env)
    assert done.stdout == "direct\nlinked\n"


def test_a_path_directory_in_the_project_shows_nothing_more(hf):
    private = hf.write(hf.home / "private/tool", SCRIPT.format("secret"), 0o755)
    (hf.project / "linked").symlink_to(private.parent)
    (hf.project / "bin").mkdir()
    (hf.project / "bin/tool").symlink_to(private)
    env = {"PATH": f"{hf.project}/linked:{hf.project}/bin:{hf.env['PATH']}"}
    hf.sh(f"test ! -e {private}", env=env)


@pytest.mark.parametrize("prefix", [".nvm/versions/node/v1", ".npm-global"])
def test_an_agent_installed_under_the_home_is_found(hf, prefix):
    package = hf.home / prefix / "lib/node_modules/agent"
    hf.write(
        package / "bin/cli", '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../part"', 0o755
    )
    hf.write(package / "part", "whole package\n")
    (hf.home / prefix / "bin").mkdir()
    (hf.home / prefix / "bin/agent").symlink_to("../lib/node_modules/agent/bin/cli")
    env = {"PATH": f"{hf.home}/{prefix}/bin:{hf.env['PATH']}"}
    assert hf("run", "--", "agent", env=env).stdout == "whole package\n"


@pytest.mark.parametrize("moved", [False, True])
def test_caches_are_warm_and_writable_but_never_changed(hf, moved):
    cargo = hf.base / "elsewhere" if moved else hf.home / ".cargo"
    hf.write(cargo / "registry/crate", "warm\n")
    hf.write(cargo / "credentials.toml", "secret")
    env = {"CARGO_HOME": str(cargo)} if moved else {}
    before = snapshot(cargo)
    done = hf.sh(
        'cd "${CARGO_HOME:-$HOME/.cargo}"; cat registry/crate; echo x >registry/crate;'
        " touch .package-cache; test ! -e credentials.toml",
        env=env,
    )
    assert done.stdout == "warm\n"
    assert snapshot(cargo) == before
    assert hf.changes() == {}
    hf.sh(f"test ! -e {cargo}/registry/crate", "--hide", cargo, env=env)
    hf.sh(f"test ! -e {cargo}/registry/crate", "--bare", env=env)


def test_registry_addresses_pass_without_their_tokens(hf):
    hf.write(
        hf.home / ".npmrc",
        "registry=https://npm.test/\n@my:registry = https://my.test/\r\n"
        "//npm.test/:_authToken=secret\n@bad:registry=https://me:secret@bad.test/\n",
    )
    hf.write(
        hf.home / ".config/pip/pip.conf",
        "[global]\nindex-url = https://pip.test/simple\n"
        "extra-index-url = https://me:secret@pip.test/\n",
    )
    done = hf.sh("cat ~/.npmrc ~/.config/pip/pip.conf").stdout
    assert done.splitlines() == [
        "registry=https://npm.test/",
        "@my:registry = https://my.test/",
        "[global]",
        "index-url = https://pip.test/simple",
    ]


def test_pythons_concurrency_and_sockets_work(hf):
    hf.write(
        "use.py",
        """
import asyncio, multiprocessing, socket
async def serve():
    server = await asyncio.start_unix_server(lambda r, w: w.write(b"hi"), "/tmp/s")
    reader, _ = await asyncio.open_unix_connection("/tmp/s")
    return await reader.read(2)
a, b = socket.socketpair()
a.send(b"x")
with multiprocessing.Pool(2) as pool:
    print(asyncio.run(serve()), b.recv(1), pool.map(abs, [-1, -2]))
""",
    )
    assert hf("run", "--", sys.executable, "use.py").stdout == "b'hi' b'x' [1, 2]\n"


def test_two_sessions_on_one_project_stay_apart(hf):
    hf.write("shared", "old\n")
    one, two = (hf.detach("--profile", "claude") for _ in range(2))
    hf.inside(one, "echo one >shared; echo one >first; echo login >~/.claude/login")
    hf.inside(two, "grep old shared; test ! -e first; echo two >shared; test -e ~/.claude/login")
    hf("stop")
    hf("apply", one, "--all")
    hf("apply", two, "--all", check=3)
    assert (hf.read("shared"), hf.read("first")) == ("one\n", "one\n")


def test_make_builds_c(hf):
    need_program("make")
    need_program("cc")
    hf.write("hello.c", '#include <stdio.h>\nint main(void) { puts("built"); }\n')
    assert hf.sh("make -s hello; ./hello").stdout == "built\n"
    assert hf.changes() == {"hello": "added"}


def use_tool(hf, name):
    """HOLDFAST_TEST_PATH names directories with tools that the system lacks."""
    hf.env["PATH"] = os.environ.get("HOLDFAST_TEST_PATH", "/usr/bin") + ":" + hf.env["PATH"]
    if "RUSTUP_HOME" in os.environ:
        hf.env["RUSTUP_HOME"] = os.environ["RUSTUP_HOME"]
    if not shutil.which(name, path=hf.env["PATH"]):
        pytest.skip(f"{name} is not installed")


def pack_javascript(hf):
    """A project whose one dependency is in a tarball on a server that is then gone."""
    served = hf.base / "served"
    hf.write(served / "package/package.json", '{"name": "dep", "version": "1.0.0"}')
    hf.write(served / "package/index.js", "console.log('from the cache')")
    hf.host("tar", "czf", "dep.tgz", "package", cwd=served)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/dep.tgz"
    hf.write("package.json", json.dumps({"name": "app", "dependencies": {"dep": url}}))
    return server


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_javascript_installs_offline_from_the_warm_cache(hf, tool):
    use_tool(hf, tool)
    hf.write(hf.home / ".npmrc", "audit=false\nupdate-notifier=false\n//x/:_authToken=secret\n")
    with pack_javascript(hf) as server:
        hf.host(tool, "install")
        server.shutdown()
    hf.host("rm", "-r", "node_modules")
    before = snapshot(hf.home)
    done = hf.sh(f"{tool} install --offline >&2; node -r dep -e ''; ! grep -s secret ~/.npmrc")
    assert done.stdout == "from the cache\n"
    assert snapshot(hf.home) == before


@pytest.mark.slow
def test_cargo_builds_offline_from_the_warm_cache(hf):
    use_tool(hf, "cargo")
    hf.write("Cargo.toml", '[package]\nname = "dep"\nversion = "1.0.0"\n')
    hf.write("src/lib.rs", 'pub const WORD: &str = "from the cache";')
    hf.git_init()
    app = hf.base / "app"
    hf.write(
        app / "Cargo.toml",
        '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\n'
        f'dep = {{ git = "file://{hf.project}", branch = "main" }}\n',
    )
    hf.write(app / "src/main.rs", 'fn main() { println!("{}", dep::WORD); }')
    hf.host("cargo", "fetch", cwd=app)
    assert hf.sh("cargo run -q --offline", cwd=app).stdout == "from the cache\n"


@pytest.mark.slow
def test_go_builds_offline_from_the_warm_cache(hf):
    use_tool(hf, "go")
    versions = hf.base / "proxy/dep.test/dep/@v"
    hf.write(versions / "v1.0.0.mod", "module dep.test/dep\n")
    hf.write(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
    hf.write(versions / "dep.test/dep@v1.0.0/dep.go", 'package dep\nconst Word = "from the cache"')
    hf.host(
        sys.executable,
        "-c",
        "import zipfile; zipfile.ZipFile('v1.0.0.zip', 'w')" ".write('dep.test/dep@v1.0.0/dep.go')",
        cwd=versions,
    )
    hf.write("go.mod", "module app\ngo 1.18\nrequire dep.test/dep v1.0.0\n")
    hf.write("main.go", 'package main\nimport "dep.test/dep"\nfunc main() { println(dep.Word) }')
    hf.host("go", "mod", "tidy", env={"GOPROXY": f"file://{hf.base}/proxy", "GOSUMDB": "off"})
    assert hf.sh("GOPROXY=off go run . 2>&1").stdout == "from the cache\n"


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_python_packages_install_beside_the_users_own(hf, tool):
    use_tool(hf, tool)
    info = "dep-1.0.dist-info"
    hf.write(f"{info}/METADATA", "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n")
    hf.write(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    hf.write(f"{info}/RECORD")
    hf.write("source/dep.py", "print('installed')")
    hf.host(
        sys.executable, "-m", "zipfile", "-c", "dep-1.0-py3-none-any.whl", info, "source/dep.py"
    )
    site = hf.host(sys.executable, "-c", "import site; print(site.USER_SITE)").stdout.strip()
    hf.write(f"{site}/mine.py", "print('mine')")
    install = "uv pip" if tool == "uv" else "pip"
    done = hf.sh(
        f"{install} install -q --no-index --target lib *.whl;"
        f" PYTHONPATH=lib {sys.executable} -c 'import dep, mine'"
    )
    assert done.stdout == "installed\nmine\n"
