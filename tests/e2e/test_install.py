"""The installed tree: the programs, the library, the manual and the completions."""

import re
import subprocess

import pytest

from rig import BUILD, SOURCE, need_program
from tmux_rig import Terminal


@pytest.fixture
def prefix(hf):
    """As `cmake --install`, which would also want to write its manifest in the build tree."""
    script = hf.write(
        hf.base / "install.cmake",
        re.sub(
            r'file\(WRITE "[^"]*MANIFEST[^)]*\)', "", (BUILD / "cmake_install.cmake").read_text()
        ),
    )
    hf.host("cmake", f"-DCMAKE_INSTALL_PREFIX={hf.base}/first", "-P", script)
    (hf.base / "first").rename(hf.base / "moved")
    hf.env["PATH"] = f"{hf.base}/moved/bin:{hf.env['PATH']}"
    return hf.base / "moved"


def commands(hf):
    return hf("complete", "--", "").stdout.split()


def test_the_main_job_runs_from_any_prefix(hf, prefix):
    assert hf.host("holdfast", "--version").stdout.startswith("holdfast 0.")
    hf.host("holdfast", "run", "--profile", "shell", "--", "sh", "-c", "echo x >a")
    assert "+x" in hf.host("holdfast", "diff").stdout
    hf.host("holdfast", "apply", "last", "--all")
    assert hf.read("a") == "x\n" and "gruvbox" in hf.host("holdfast", "themes").stdout
    for command in commands(hf):
        assert (prefix / f"share/man/man1/holdfast-{command}.1").exists()
    assert (
        f"{hf.base}/first/bin/holdfast" in (prefix / "share/holdfast/apparmor/holdfast").read_text()
    )


def test_the_launch_program_loads_no_heavy_library():
    loaded = subprocess.run(["ldd", BUILD / "bin/holdfast"], capture_output=True, text=True).stdout
    assert "libc.so" in loaded and not re.search("git2|curses|ssl|tls|curl|fuse", loaded)


def test_the_library_exports_its_header_and_the_examples_build_against_it(hf, prefix):
    if "HOLDFAST_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("a library with sanitizers needs them in its host")
    exported = hf.host("nm", "-D", "--defined-only", prefix / "lib/libholdfast.so").stdout
    assert set(re.findall(r" [^A] (\w+)", exported)) == set(
        re.findall(r"\b(holdfast_\w+)\(", (prefix / "include/holdfast.h").read_text())
    )
    examples, built = prefix / "share/doc/holdfast/docs/examples", hf.base / "built"
    hf.host("cmake", "-S", examples, "-B", built, f"-DCMAKE_PREFIX_PATH={prefix}")
    hf.host("cmake", "--build", built)
    assert hf.host(built / "guest").stdout == "8\n3\n"
    hf.host(
        "sh",
        "-ec",
        f"cc {examples}/review.c -o {built}/plain $(pkg-config --cflags --libs holdfast)",
        env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"},
    )
    done = hf.host(
        built / "plain", "sh", "-c", "echo x >a", env={"LD_LIBRARY_PATH": f"{prefix}/lib"}
    )
    assert "+x\n1 applied" in done.stdout and hf.read("a") == "x\n"


@pytest.mark.parametrize(
    "shell, setup",
    [
        (("bash", "--norc"), ". {}/share/bash-completion/completions/holdfast"),
        (
            ("zsh", "-f"),
            "fpath+=({}/share/zsh/vendor-completions); autoload compinit; compinit -uD",
        ),
        (("fish", "-N"), "source {}/share/fish/vendor_completions.d/holdfast.fish"),
    ],
)
def test_completions_know_sessions_and_their_files(hf, prefix, shell, setup):
    need_program(shell[0])
    hf.sh("touch staged-file 'staged-$(boom)'", "--name", "checkout-fix")
    with Terminal(hf, *shell, size=(200, 24)) as screen:
        screen.type(setup.format(prefix) + "; echo set' 'up\r")
        screen.wait("set up")
        screen.type("holdfast app\tchec\tsta\t")
        screen.wait("holdfast apply checkout-fix staged-file")


def test_the_manual_names_every_command_and_its_links_lead_somewhere(hf):
    pages = [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]
    text = "".join(page.read_text() for page in pages)
    assert [name for name in commands(hf) if not re.search(rf"(`|holdfast ){name}\b", text)] == []
    for page in pages:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_demo_ends_in_review(hf):
    with Terminal(
        hf,
        SOURCE / "docs/demo/run",
        size=(120, 36),
        env={"HOLDFAST": str(BUILD / "bin/holdfast"), "DEMO_PACE": "0", "TMPDIR": str(hf.base)},
    ) as screen:
        screen.wait("wants to connect")
        screen.keys("C-\\", "n")
        screen.wait("Press Enter")
        screen.keys("Enter")
        screen.wait("cart.py", "1 commit on main", "a apply")
        screen.keys("q")
        assert screen.status() == 0
