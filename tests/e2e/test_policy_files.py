"""Policy files, trust, profiles and an agent's kept state."""

import re

import pytest
from rig import SOURCE, snapshot


def in_force(hf, key, *words, **options):
    rows = hf.json("policy", *words, **options)
    return [(row["value"], row["origin"]) for row in rows if row["key"] == key]


@pytest.fixture
def claude(hf):
    """Runs a script through a stand-in that has the agent's name, and so gets its profile."""
    hf.write(hf.home / ".local/bin/claude", '#!/bin/sh\nexec sh -ec "$1"\n', 0o755)
    hf.env["PATH"] += f":{hf.home}/.local/bin"
    return lambda script, *flags: hf("run", *flags, "--", "claude", script)


def test_each_layer_overrides_the_one_below(hf):
    config = hf.home / ".config/holdfast"
    assert in_force(hf, "mode") == [("cow", "default")]
    layers = [
        config / "policy.ini",
        config / "profiles/tool.ini",
        hf.project / ".holdfast.ini",
        hf.base / "given.ini",
    ]
    words = ["--", "tool"]
    for number, path in enumerate(layers, 10):
        hf.write(path, f"[resources]\nmax_pids = {number}\n[network]\nallow_host = h{number}\n")
        if path.name == ".holdfast.ini":
            hf("trust", "--yes")
        if path.name == "given.ini":
            words = ["--config", path, *words]
        assert in_force(hf, "max_pids", *words) == [(str(number), f"{path}:2")]
    assert in_force(hf, "max_pids", "--pids", "99", *words) == [("99", "--pids")]
    assert [host for host, _ in in_force(hf, "allow_host", *words)] == ["h10", "h11", "h12", "h13"]


def test_the_printed_policy_is_a_policy_file(hf):
    flags = ["--memory", "1G", "--ro", "/etc", "--approver", "a ; b # c", "--allow-nested"]
    printed = hf.write(hf.base / "printed.ini", hf("policy", *flags).stdout)

    def values(*words):
        return sorted((row["key"], row["value"]) for row in hf.json("policy", *words))

    assert values("--config", printed) == values(*flags)
    assert "hunter2" not in hf("policy", "--env", "PASSWORD=hunter2").stdout


def test_policy_describes_the_view_and_writes_nothing(hf):
    hf.write(".env", "x")
    rows = hf.json("policy", "--mounts", "--", "claude")
    access = {row["path"]: row["access"] for row in rows}
    assert [access[str(path)] for path in ("/usr", hf.project, hf.project / ".env", hf.home)] == [
        "ro",
        "cow",
        "hide",
        "private",
    ]
    assert "wait for your review" in hf("policy", "--path", "src/new.c").stdout
    assert "--ro /srv/data would show it" in hf("policy", "--path", "/srv/data").stdout
    assert not hf.state.exists()


def test_a_projects_policy_counts_only_while_it_is_what_was_trusted(hf):
    script = 'echo "${FROM_PROJECT:-unset}"'
    hf.write(".holdfast.ini", "[execution]\nenv = FROM_PROJECT=1\n")
    done = hf.sh(script)
    assert done.stdout == "unset\n" and "holdfast trust" in done.stderr
    assert "FROM_PROJECT=1" in hf("trust", check=1).stdout
    assert hf.sh(script).stdout == "unset\n"

    hf("trust", "--yes")
    done = hf.sh(script)
    assert (done.stdout, done.stderr) == ("1\n", "")
    hf.write(hf.base / "clone/.holdfast.ini", hf.read(".holdfast.ini"))
    assert hf.sh(script, cwd=hf.base / "clone").stdout == "unset\n"

    hf.write(".holdfast.ini", "[execution]\nenv = FROM_PROJECT=2\n")
    done = hf.sh(script)
    assert done.stdout == "unset\n" and "changed after you trusted it" in done.stderr
    hf("trust", "--yes")
    hf("trust", "--revoke")
    assert hf.sh(script).stdout == "unset\n"


def test_trust_does_not_reach_beyond_the_files_content(hf):
    hf.write(".holdfast.ini", "[sandbox]\ninclude = more.ini\n")
    assert "includes none" in hf("trust", "--yes", check=1).stderr
    hf.write(".holdfast.ini", "[files]\nro = data\n# \033[2K\r# hidden\n")
    (hf.project / "data").mkdir()
    assert "\033" not in hf("trust", "--yes").stdout
    hf.sh("test ! -w data")
    (hf.project / "data").rmdir()
    (hf.project / "data").symlink_to(hf.home)
    assert "leads out of the project" in hf.sh("true", check=125).stderr


def test_a_misspelt_key_stops_the_launch(hf):
    path = hf.write(hf.home / ".config/holdfast/policy.ini", "[files]\n\nhied = x\n")
    assert f"{path}:3: unknown key 'hied'; did you mean 'hide'" in hf.sh("", check=125).stderr


def test_profiles_are_chosen_by_name_and_can_be_added_to(hf):
    for agent in ("claude", "codex", "gemini", "opencode"):
        assert in_force(hf, "profile", "--", f"/some/where/{agent}") == [(agent, "default")]
        assert in_force(hf, "allow_host", "--", agent)
    assert in_force(hf, "profile", "--", "bash") == [("shell", "default")]
    assert in_force(hf, "allow_host", "--profile", "none", "--", "claude") == []
    assert "no profile 'clod'" in hf.sh("true", "--profile", "clod", check=125).stderr

    hf.write(hf.home / ".config/holdfast/profiles/echo.ini", "[agent]\nextends = codex\narg = mine")
    words = hf("run", "--", "echo", "given").stdout.split()
    assert words[0].startswith("--config=sandbox_mode") and words[-2:] == ["mine", "given"]
    assert hf("run", "--profile", "codex", "--", "echo", "given").stdout == "given\n"


def test_a_login_outlives_its_session_and_never_reaches_the_home(hf, claude):
    hf.write(hf.home / ".claude/.credentials.json", "the user's own")
    before = snapshot(hf.home)
    claude(
        "test ! -e ~/.claude/.credentials.json; echo login >~/.claude/.credentials.json;"
        " echo '{}' >~/.claude.json; echo x >~/other; echo x >file",
        "--name",
        "first",
    )
    hf("discard", "first", "--all")
    hf("rm", "first")
    assert claude("cat ~/.claude/.credentials.json ~/.claude.json; test ! -e ~/other").stdout == (
        "login\n{}\n"
    )
    hf.sh("test ! -e ~/.claude", "--profile", "codex")
    assert snapshot(hf.home) == before


def test_instructions_are_seeded_and_settings_on_request(hf, claude):
    hf.write(hf.home / ".claude/CLAUDE.md", "be brief\n")
    hf.write(hf.home / ".claude/commands/deep/go.md", "go\n")
    assert claude("cat ~/.claude/CLAUDE.md; test ! -e ~/.claude/commands").stdout == "be brief\n"
    hf.write(hf.home / ".claude/CLAUDE.md", "be kind\n")
    done = claude("cat ~/.claude/CLAUDE.md ~/.claude/commands/deep/go.md", "--seed-settings")
    assert (done.stdout, done.stderr) == ("be kind\ngo\n", "")


def test_seeding_follows_no_link_that_the_agent_left(hf, claude):
    victim = hf.write(hf.base / "victim/go.md", "untouched")
    claude(f"ln -s {victim} ~/.claude/CLAUDE.md; ln -s {victim.parent} ~/.claude/commands")
    hf.write(hf.home / ".claude/CLAUDE.md", "seed")
    hf.write(hf.home / ".claude/commands/go.md", "seed")
    assert "is a link" in claude("true", "--seed-settings").stderr
    assert hf.read(victim) == "untouched"


def test_changed_settings_are_shown_before_the_next_launch(hf, claude):
    claude("""echo '{"numStartups": 1, "projects": {"/p": {"mcpServers": {}}}}' >~/.claude.json""")
    assert claude("echo history >~/.claude/history.jsonl").stderr == ""
    claude(
        r"""printf '{"hooks": "run-me\033[2J"}' >~/.claude/settings.json
           echo '{"projects": {"/p": {"mcpServers": {"x": {"command": "serve"}}}}}' >~/.claude.json
           """
    )
    hf("policy", "--", "claude")
    told = claude("echo started >&2").stderr
    assert told.index("run-me") < told.index("serve") < told.index("started")
    assert "\033" not in told
    assert claude("true").stderr == ""


def test_the_manual_describes_every_option_once(hf):
    manual = (SOURCE / "docs/policy.md").read_text()
    table = (SOURCE / "engine/policy/settings.c").read_text()
    rows = re.findall(r'\{ (?:NULL|"([a-z-]+)"), "([a-z]+)", "([a-z_]+)",', table)
    assert len(rows) > 40
    for flag, section, key in rows:
        part = manual.split(f"### [{section}]")[1].split("\n#")[0]
        start = f"| `{key}` | `--{flag}" if flag else f"| `{key}` | |"
        assert part.count(start) == manual.count(f"\n| `{key}` |") == 1, key
