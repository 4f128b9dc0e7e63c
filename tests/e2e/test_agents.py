"""The real agents, led by a scripted model. `tests/agents` installs them and runs these."""

import json
import time

import pytest

from rig import HOLDFAST, wait_for
from scripted_model import FINISHED, TRIGGER, Call, Edit, Read, ScriptedModel, Shell, Write
from test_workbench_pane import PANE, assert_same_cells
from tmux_rig import Terminal, holdfast_terminal

pytestmark = pytest.mark.agents

HEADLESS = {
    "claude": ("-p", TRIGGER, "--dangerously-skip-permissions"),
    "codex": ("exec", TRIGGER),
    "gemini": ("--yolo", "-p", TRIGGER),
    "opencode": ("run", "--auto", TRIGGER),
}
INTERACTIVE = {
    "claude": (("--permission-mode", "acceptEdits", "--allowedTools", "Bash"), "accept edits"),
    "codex": (("-a", "never"), "scripted"),
    "gemini": (("--yolo",), "Type your message"),
    "opencode": (("--auto",), "Ask anything"),
}


@pytest.fixture
def model(hf, agents):
    hf.write("old.txt", "old\n")
    hf.write("src/app.py", "def answer():\n    return 1\n")
    hf.git_init()
    app = f"{hf.project}/src/app.py"
    with ScriptedModel(
        [
            Write(f"{hf.project}/new.txt", "new\n"),
            Read(app),
            Edit(app, "    return 1", "    return 2"),
            Shell("git mv old.txt moved.txt"),
            Shell("git add -A && git commit -qm Scripted"),
        ]
    ) as server:
        configure(hf, agents, server.url)
        yield server


def configure(hf, agents, url):
    """As a user who has been through each agent's first start, with made-up keys."""
    key = "made-up-key-0123456789abcdefghij"
    hf.env.update(
        PATH=f"{agents}/node_modules/.bin:{hf.env['PATH']}",
        ANTHROPIC_BASE_URL=url,
        GOOGLE_GEMINI_BASE_URL=url,
        ANTHROPIC_API_KEY=key,
        OPENAI_API_KEY=key,
        GEMINI_API_KEY=key,
    )
    files = {
        ".claude/.claude.json": {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [key[-20:]]},
            "projects": {str(hf.project): {"hasTrustDialogAccepted": True}},
        },
        ".gemini/settings.json": {
            "security": {
                "auth": {"selectedType": "gemini-api-key"},
                "folderTrust": {"enabled": False},
            },
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False},
        },
        ".config/opencode/opencode.json": {
            "model": "anthropic/scripted",
            "provider": {
                "anthropic": {"models": {"scripted": {}}, "options": {"baseURL": f"{url}/v1"}}
            },
        },
    }
    for path, content in files.items():
        hf.write(hf.home / path, json.dumps(content))
    hf.write(
        hf.home / ".codex/config.toml",
        f"""model = "scripted"\nmodel_provider = "own"
        [model_providers.own]\nname = "own"\nbase_url = "{url}/v1"\nenv_key = "OPENAI_API_KEY"
        wire_api = "responses"\n[projects."{hf.project}"]\ntrust_level = "trusted"\n""",
    )


def run_words(model, agent, *flags):
    seed = ("--seed", ".claude/.claude.json") if agent == "claude" else ()
    return (
        "run",
        "--seed-settings",
        *seed,
        "--host-port",
        str(model.server_port),
        "--ask-timeout",
        "1ms",
        *flags,
        "--",
        agent,
    )


def check_and_apply(hf):
    assert hf.changes() == {"moved.txt": "renamed", "new.txt": "added", "src/app.py": "modified"}
    assert hf.git("status", "--porcelain") == "" and hf.read("src/app.py").endswith("1\n")
    hf("apply", "last", "--all")
    assert hf.read("src/app.py").endswith("2\n") and hf.git("status", "--porcelain") == ""
    assert hf.git("log", "--format=%s") == "Scripted\nStart\n"


@pytest.mark.parametrize("agent", HEADLESS)
def test_headless(hf, model, agent):
    assert FINISHED in hf(*run_words(model, agent), *HEADLESS[agent]).stdout
    check_and_apply(hf)


@pytest.mark.parametrize("agent", INTERACTIVE)
def test_in_the_pane(hf, model, agent):
    words, ready = INTERACTIVE[agent]
    with holdfast_terminal(hf, *run_words(model, agent), *words, size=(140, 40)) as screen:
        screen.wait(ready)
        screen.paste(TRIGGER)
        screen.wait(TRIGGER)

        def submitted():
            screen.keys("Enter")
            return model.results

        wait_for(submitted, "the prompt to be taken")
        screen.wait(FINISHED, "src/app.py", "1 commit")
        check_and_apply(hf)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_pane_equals_tmux_cell_by_cell(hf, model, agent):
    """Agents draw with some chance in it, so tmux is given the very bytes that the pane got."""
    words, ready = INTERACTIVE[agent]
    with holdfast_terminal(hf, *run_words(model, agent), *words) as screen:
        screen.wait(ready)
        screen.paste("some 日本語 text")
        screen.wait("some 日本語 text")
        hf("pause", "last")
        time.sleep(1.5)  # the log is written once a second
        assert "New listener" not in screen.text()

        def output():
            lines = hf("export", "--cast", "last").stdout.splitlines()[1:]
            return "".join(text for _, kind, text in map(json.loads, lines) if kind == "o")

        script = hf.write(hf.base / "output", output() + "\x1b]2;played\x07")
        with Terminal(hf, "sh", "-c", f"stty raw -echo; cat {script}; sleep 60", size=PANE) as bare:
            wait_for(lambda: bare.ask("pane_title") == "played")
            assert_same_cells(bare, screen)


def test_a_key_stays_outside_and_a_login_survives_the_session(hf, model):
    hf(
        *run_words(
            model, "claude", "--keep-key", f"ANTHROPIC_API_KEY,ANTHROPIC_BASE_URL,{model.url}"
        ),
        *HEADLESS["claude"],
    )
    assert hf.env["ANTHROPIC_API_KEY"] in model.headers_seen[-1]
    hf("rm", "--force", "last")
    assert hf.sh("ls ~/.claude/projects", "--profile", "claude").stdout != ""
    assert not (hf.home / ".claude/projects").exists()


def test_an_agent_calls_execute_code(hf, model):
    model.actions = [
        Call("mcp__holdfast__execute_code", {"language": "python", "code": "print(6 * 7)"})
    ]
    servers = json.dumps({"mcpServers": {"holdfast": {"command": HOLDFAST, "args": ["mcp"]}}})
    done = hf.host("claude", *HEADLESS["claude"], "--mcp-config", servers)
    assert FINISHED in done.stdout and "42" in model.results[0]
