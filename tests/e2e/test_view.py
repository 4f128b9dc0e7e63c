"""What a command sees: the root, the home, grants, secrets and the environment."""

import os
import shutil

import pytest
from rig import snapshot


def readable(hf, paths, *flags, **options):
    """Those of the paths whose content shows inside."""
    script = 'for p; do if [ -n "$(cat "$p" 2>/dev/null)" ]; then echo "$p"; fi; done'
    done = hf("run", *flags, "--", "sh", "-c", script, "sh", *paths, **options)
    return done.stdout.splitlines()


def in_home(hf, *names):
    return [str(hf.write(hf.home / name, "content\n")) for name in names]


def test_only_the_listed_root_and_the_project_show(hf):
    outside = str(hf.write(hf.base / "outside/file", "x"))
    inside = str(hf.write("file", "x"))
    paths = ["/etc/passwd", inside, outside, *in_home(hf, "notes"), str(hf.state / "format")]
    assert readable(hf, paths) == ["/etc/passwd", inside]
    assert hf.sh("id -u; id -g; pwd").stdout.split() == [
        str(os.getuid()),
        str(os.getgid()),
        str(hf.project),
    ]
    assert "Read-only" in hf.sh("touch /usr/x", check=1).stderr
    assert "Read-only" in hf.sh("touch /x", check=1).stderr


def test_the_home_is_private_writable_and_kept_with_the_session(hf):
    in_home(hf, ".bashrc")
    before = snapshot(hf.home)
    hf.sh(
        "mktemp; mkdir ~/.cache; echo a >~/.cache/lock; echo b >~/new; mv ~/new ~/.bashrc;"
        "touch /var/tmp/x /run/x /dev/shm/x",
        "--name",
        "s",
        env={"TMPDIR": str(hf.base)},
    )
    assert hf.inside("s", "cat ~/.bashrc").stdout == "b\n"
    assert hf.sh("ls -A ~").stdout == ""
    assert hf.changes("s") == {}
    assert snapshot(hf.home) == before


def test_the_most_specific_grant_wins_in_any_order(hf):
    top = hf.base / "top"
    for name in ("f", "rw/f", "rw/ro/f", "cow/f", "hidden/f", "hidden/shown/f"):
        hf.write(top / name, "old\n")
    flags = [
        "--ro",
        top / "hidden/shown",
        "--ro",
        top / "rw/ro",
        "--hide",
        top / "hidden",
        "--rw",
        top / "rw",
        "--ro",
        top,
        "--cow",
        top / "cow",
    ]
    done = hf.sh(
        f"cd {top}; for f in f rw/f rw/ro/f cow/f; do"
        " if (echo new >$f) 2>/dev/null; then echo $f; fi; done;"
        " cat hidden/shown/f; test ! -e hidden/f",
        *flags,
    )
    assert done.stdout.split() == ["rw/f", "cow/f", "old"]
    assert (hf.read(top / "rw/f"), hf.read(top / "cow/f")) == ("new\n", "old\n")
    assert hf.changes() == {str(top / "cow/f"): "modified"}


@pytest.mark.parametrize(
    "access, path", [("--ro", "/"), ("--ro", "~"), ("--cow", "~"), ("--rw", "~")]
)
def test_secrets_stay_hidden_under_a_wide_grant(hf, access, path):
    shown = in_home(hf, "notes", ".config/tool/rc")
    hidden = in_home(
        hf,
        ".ssh/id",
        ".npmrc",
        ".config/gh/hosts.yml",
        ".claude/.credentials.json",
        ".config/holdfast/notes",
        "dotfiles/aws/credentials",
    )
    (hf.home / ".aws").symlink_to("dotfiles/aws")
    before = snapshot(hf.home)
    assert readable(hf, shown + hidden + [str(hf.state / "format")], access, path) == shown
    assert readable(hf, hidden, access, path, "--ro", "~/.ssh") == hidden[:1]
    assert snapshot(hf.home) == before


def test_the_home_stays_writable_when_the_whole_host_shows(hf):
    in_home(hf, ".cache/old", ".local/share/thing", "notes")
    hf.sh(
        "mkdir -p ~/.cache/new; echo x >~/.local/share/opencode/log; cat ~/.local/share/thing;"
        " test ! -w ~/notes",
        "--ro",
        "/",
        "--profile",
        "opencode",
    )
    assert not (hf.home / ".local/share/opencode").exists()


def test_holdfasts_own_directories_cannot_be_granted_or_made(hf):
    hf.sh("true")
    assert "Holdfast's own state" in hf.sh("true", "--ro", hf.state, check=125).stderr
    hf.sh(
        "mkdir -p ~/.config/holdfast; echo mode=rw >~/.config/holdfast/policy.ini || true;"
        "echo x >~/.config/other",
        "--rw",
        "~",
    )
    assert (hf.home / ".config/other").exists()
    assert not (hf.home / ".config/holdfast/policy.ini").exists()


def test_the_environment_is_filtered(hf):
    env = {
        "SECRET_TOKEN": "s",
        "TMUX": "x",
        "SSH_AUTH_SOCK": "/x",
        "LC_TIME": "C",
        "MY_A": "1",
        "MY_B": "2",
        "ANTHROPIC_API_KEY": "a",
        "OPENAI_API_KEY": "o",
        "GOPROXY": "https://proxy.test",
        "PIP_INDEX_URL": "https://me:pw@index.test",
    }

    def passed(*flags):
        lines = hf("run", *flags, "--", "env", env=env).stdout.splitlines()
        return {line for line in lines if line.partition("=")[0] in env}

    usual = {"LC_TIME=C", "GOPROXY=https://proxy.test"}
    assert passed() == usual
    assert passed("--profile", "claude") == usual | {"ANTHROPIC_API_KEY=a"}
    assert passed("--env", "MY_*", "--env", "MY_B=x,y") == usual | {"MY_A=1", "MY_B=x,y"}


@pytest.mark.parametrize("mode", ["cow", "ro", "rw"])
def test_untracked_env_files_are_masked(hf, mode):
    hf.write(".env.tracked", "x")
    hf.git_init()
    for name in (".env", ".env.local", ".env.example", "sub/.env", ".env.d/file"):
        hf.write(name, "x")
    names = [".env", ".env.local", ".env.tracked", ".env.example", "sub/.env", ".env.d/file"]
    assert readable(hf, names, "--mode", mode) == names[2:]
    assert readable(hf, names[:2], "--mode", mode, "--ro", ".env") == [".env"]
    if mode != "ro":
        added = hf.sh("git add -A; git diff --cached --name-only", "--mode", mode).stdout
        assert added.split() == [".env.d/file", ".env.example", "sub/.env"]
        assert ".env" not in hf.changes()
    assert hf.read(".env") == "x"


def test_git_gets_an_identity_and_nothing_else(hf):
    hf.git_init()
    hf.write(hf.home / ".config/git/ignore", "*.swp\n")
    hf.write(hf.home / "work", "[user]\nemail = work@example.test\n")
    hf.write(
        hf.home / "dot/git",
        '[user]\nname = "A \\"B\\" C"\n[github]\ntoken = secret\n'
        f'[includeIf "gitdir:{hf.project}/"]\npath = ~/work\n',
    )
    (hf.home / ".gitconfig").unlink()
    (hf.home / ".gitconfig").symlink_to("dot/git")
    done = hf.sh(
        "touch a a.swp; git add -A; git commit -qm x; git show --name-only"
        " --format='%an <%ae>'; ! grep -r secret ~"
    )
    assert done.stdout.split("\n") == ['A "B" C <work@example.test>', "", "a", ""]


def test_both_spellings_of_linked_paths_work(hf):
    hf.write(hf.base / "data/file", "data\n")
    for link, target in (
        ("home-link", "home"),
        ("project-link", "project"),
        ("data-link", "data"),
        ("dangling", "nowhere"),
    ):
        (hf.base / link).symlink_to(target)
    env = {"HOME": str(hf.base / "home-link"), "PWD": str(hf.base / "project-link")}
    done = hf.sh(
        f"echo home >~/f; echo project >f; cd {hf.base};"
        " cat home/f project-link/f data/file data-link/file",
        "--ro",
        hf.base / "data-link",
        "--hide",
        hf.base / "dangling",
        env=env,
    )
    assert done.stdout.split() == ["home", "project", "data", "data"]


def test_a_resumed_session_does_not_follow_a_swapped_grant(hf):
    hf.write(hf.base / "data/file")
    hf.sh("true", "--name", "s", "--ro", hf.base / "data")
    shutil.rmtree(hf.base / "data")
    (hf.base / "data").symlink_to(hf.home)
    assert "is now a link" in hf.inside("s", "true", check=125).stderr


def test_the_project_is_the_work_tree_and_never_the_home(hf):
    odd = hf.base / "a:b,c"
    hf.write(odd / "sub/file")
    hf.git("init", "-q", cwd=odd)
    assert hf.sh("pwd; touch ../top", cwd=odd / "sub").stdout == f"{odd}/sub\n"
    assert [row["path"] for row in hf.json("changes", "last", cwd=odd)] == ["top"]
    for place in (hf.home, hf.base):
        assert "--project" in hf.sh("true", cwd=place, check=125).stderr

    hf.git("init", "-q", cwd=hf.home)
    paths = in_home(hf, "notes", "code/file")
    assert readable(hf, paths, cwd=hf.home / "code") == paths[1:]


@pytest.mark.parametrize("layout", ["worktree", "submodule", "subdirectory"])
def test_git_works_when_its_directory_is_elsewhere(hf, layout):
    hf.write("sub/file", "old\n")
    hf.write("other", "old\n")
    hf.git_init()
    if layout == "worktree":
        project = hf.base / "linked"
        hf.git("worktree", "add", "-q", project)
    elif layout == "submodule":
        hf.git("init", "-q", hf.base / "super")
        hf.git(
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "-q",
            hf.project,
            "module",
            cwd=hf.base / "super",
        )
        project = hf.base / "super/module"
    else:
        project = hf.project / "sub"
    before = hf.git("rev-parse", "HEAD", cwd=project)
    done = hf.sh(
        "git status --short; echo new >added; git add -A; git commit -qm x;"
        " git show --format= --name-status",
        "--project",
        project,
    )
    assert done.stdout.split() == ["A", "sub/added" if layout == "subdirectory" else "added"]
    assert hf.git("rev-parse", "HEAD", cwd=project) == before


def test_thousands_of_hidden_files_start(hf):
    for index in range(5000):
        hf.write(f"many/{index}")
    hf.write("many/shown")
    rules = "".join(f"hide = {hf.project}/many/{index}\n" for index in range(5000))
    assert hf.sh("ls many", "--config", hf.write(hf.base / "p.ini", rules)).stdout == "shown\n"


def test_a_bind_shows_a_path_elsewhere(hf):
    data = hf.write(hf.base / "data/file", "data\n").parent
    out = hf.base / "out"
    out.mkdir()
    in_home(hf, ".ssh/id", "notes")
    hf.sh(
        "cat /in/file /etc/new/file /etc/passwd /one /me/notes >/out/copy; test ! -w /in/file;"
        " test ! -e /me/.ssh/id",
        "--bind",
        f"{data}:/in:ro",
        "--bind",
        f"{out}:/out",
        "--bind",
        f"{data}:/etc/new:ro",
        "--bind",
        f"{data}/file:/one:ro",
        "--bind",
        "~:/me:ro",
    )
    assert hf.read(out / "copy").startswith("data\ndata\nroot:")
    refused = hf.sh("true", "--bind", f"{data}:{hf.project}/new", check=125)
    assert "create it" in refused.stderr
    assert os.listdir(hf.project) == []


def test_a_judges_configuration_runs_in_its_own_root(hf):
    root = hf.base / "judge/root"
    hf.write(root / "etc/motd", "own root\n")
    hf.write(hf.base / "judge/cases/1.in", "input\n")
    binds = ["cases:/srv/cases:ro"]
    for name in ("usr", "bin", "lib", "lib64"):
        if os.path.islink(f"/{name}"):
            (root / name).symlink_to(os.readlink(f"/{name}"))
        elif os.path.isdir(f"/{name}"):
            binds.append(f"/{name}:/{name}:ro")
    conf = hf.write(
        hf.base / "judge/sandbox.conf",
        f"[sandbox]\nrootfs_path = root\nwork_dir = /srv/cases\n"
        f"bind_mounts = {','.join(binds)}\nenable_network = false\n"
        "[resources]\nmax_open_files = 64\n[execution]\ntimeout_seconds = 60\n",
    )
    before = snapshot(root)
    done = hf.sh(
        "cat /etc/motd 1.in; ulimit -n; test ! -e /etc/passwd; test ! -w /etc/motd;"
        " echo >/tmp/x >/dev/null",
        "--config",
        conf,
    )
    assert done.stdout == "own root\ninput\n64\n"
    hf.sh("test -e /etc/motd", "--config", conf, "--net", "ask")
    assert snapshot(root) == before


def test_a_failing_tool_is_told_which_grant_it_lacked(hf):
    data = hf.write(hf.base / "my data/file", "x")
    (key,) = in_home(hf, ".ssh/id")
    failed = hf("run", "--", "cat", data, "/no/such/file", key, check=1).stderr
    advice = [line for line in failed.splitlines() if line.startswith("holdfast:")]
    assert len(advice) == 2
    assert f"--ro '{data}' would show it" in advice[0]
    assert "as a secret" in advice[1] and "--ro" not in advice[1]
    failed = hf("run", "--ro", data.parent, "--", "touch", data, check=1).stderr
    assert f"--cow '{data.parent}'" in failed
    assert "holdfast" not in hf.sh(f"cat '{data}' || true").stderr
