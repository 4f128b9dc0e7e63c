"""The life of a session: listing, joining, pausing, ending and removing."""

import os
import signal

from rig import HOLDFAST, children_of, is_running, supervisor_of, wait_for


def test_runs_that_changed_nothing_are_folded(hf):
    hf.sh("true")
    quiet = hf.json("status", "last")["id"]
    hf.sh("true", "--name", "named")
    hf.sh("echo a >file")
    assert [s["name"] for s in hf.json("list")] == [None, "named"]
    assert len(hf.json("list", "--all")) == 3
    assert "1 run that changed nothing" in hf("list").stdout
    assert hf.json("status", quiet[:6])["id"] == quiet


def test_status_follows_a_detached_session(hf):
    session = hf.detach(
        "--name", "job", command=["sh", "-c", "until [ -e go ]; do sleep 0.01; done;" "exit 5"]
    )
    assert (
        hf.json("status", "job").items()
        >= {
            "id": session,
            "name": "job",
            "state": "running",
            "exit_code": None,
            "oom_killed": False,
        }.items()
    )
    hf.inside("job", "touch go")
    hf("wait", "job", check=5)
    hf("wait", "job", check=5)
    assert hf.json("status", "job").items() >= {"state": "exited", "exit_code": 5}.items()


def test_last_is_the_newest_of_this_project(hf):
    other = hf.base / "other"
    (other / "sub").mkdir(parents=True)
    hf.sh("true", "--name", "here")
    assert "no session yet" in hf("status", "last", cwd=other, check=1).stderr
    hf.sh("true", "--name", "first", cwd=other)
    hf.sh("true", "--name", "second", cwd=other)
    assert hf.json("status", "last")["name"] == "here"
    assert hf.json("status", "last", cwd=other / "sub")["name"] == "second"
    hf("rm", "second")
    assert hf.json("status", "last", cwd=other)["name"] == "first"


def test_a_name_is_taken_until_its_session_is_removed(hf):
    hf.sh("true", "--name", "one")
    assert "exists" in hf.sh("true", "--name", "one", check=125).stderr
    hf("rm", "one")
    hf.sh("true", "--name", "one")


def test_resume_sees_the_staged_files_and_the_home(hf):
    hf.sh("echo a >>log; echo b >>~/note; cat log ~/note", "--name", "s")
    assert hf("resume", "s").stdout == "a\na\nb\nb\n"
    assert hf.inside("s", "wc -l <log; exit 3", check=3).stdout == "2\n"
    assert not (hf.project / "log").exists()


def test_a_failed_resume_leaves_the_session_as_it_was(hf):
    hf.sh("echo a >file; exit 4", "--name", "s", check=4)
    hf("resume", "s", "--", "nonesuch", check=127)
    assert hf.json("status", "s")["exit_code"] == 4
    assert hf.inside("s", "cat file").stdout == "a\n"


def test_resume_joins_a_running_sandbox(hf):
    session = hf.detach()
    hf.inside(session, "echo shared >/tmp/x")
    assert (
        hf.inside(session, "cat /tmp/x; grep -l sleep /proc/*/comm | wc -l").stdout == "shared\n1\n"
    )
    assert "is running" in hf("resume", session, check=125).stderr


def test_pause_stops_every_process_and_a_shell_does_not_notice(hf):
    session = hf.detach(command=["bash", "--norc", "-ic", "sleep 600; echo $? >noticed"])
    (init,) = [p for p in children_of(supervisor_of(hf, session)) if children_of(p)]
    (shell,) = children_of(init)
    (sleeper,) = wait_for(lambda: children_of(shell))
    for _ in range(5):
        hf("pause", session)
        assert hf.json("status", session)["state"] == "paused"
        assert not is_running(shell, "RSD") and not is_running(sleeper, "RSD")
        hf("continue", session)
        hf.inside(session, "test ! -e noticed")
    assert is_running(sleeper, "RSD")


def test_stop_asks_first_and_kill_does_not(hf):
    script = ["sh", "-c", "trap 'echo asked >note; exit 0' TERM; touch /tmp/up; sleep 600 & wait"]
    stopped, killed = hf.detach(command=script), hf.detach(command=script)
    for session in stopped, killed:
        hf.inside(session, "until [ -e /tmp/up ]; do sleep 0.01; done")
    hf("kill", killed)
    hf("pause", stopped)
    hf("stop")
    assert hf.json("status", stopped)["exit_code"] == 0
    assert hf.json("status", killed)["exit_code"] == 128 + signal.SIGKILL
    hf.inside(stopped, "test -e note")
    hf.inside(killed, "test ! -e note")


def test_the_supervisors_death_ends_the_sandbox_and_keeps_the_work(hf):
    session = hf.detach()
    hf.inside(session, "echo work >file")
    supervisor = supervisor_of(hf, session)
    inside = [job for init in children_of(supervisor) for job in children_of(init)]
    os.kill(supervisor, signal.SIGKILL)
    wait_for(lambda: hf.json("status", session)["state"] == "interrupted")
    wait_for(lambda: inside and not any(is_running(pid) for pid in inside))
    assert "interrupted" in hf("wait", session, check=125).stderr
    assert hf.inside(session, "cat file").stdout == "work\n"
    assert os.listdir(hf.project) == []


def test_rm_never_drops_work_or_a_running_session_unforced(hf):
    hf.sh("mkdir -p a/b; touch a/b/c; chmod 0 a/b; chmod 555 a", "--name", "work")
    running = hf.detach()
    assert "unapplied work" in hf("rm", "work", check=1).stderr
    assert "is running" in hf("rm", running, check=1).stderr
    hf("rm", "--force", "work", running)
    assert os.listdir(hf.state / "sessions") == []


def test_the_store_is_private_and_refuses_a_newer_format(hf):
    hf.sh("true")
    assert hf.state.stat().st_mode & 0o777 == 0o700
    hf.write(hf.state / "format", "999\n")
    assert "newer Holdfast" in hf("list", check=1).stderr


def test_a_damaged_session_does_not_hide_the_others(hf):
    hf.sh("true", "--name", "good")
    hf.sh("true", "--name", "bad")
    hf.write(hf.state / "sessions" / hf.json("status", "bad")["id"] / "session.json", "{")
    done = hf("list")
    assert "good" in done.stdout and "1 session could not be read" in done.stderr


def test_a_command_line_cannot_reach_the_terminal(hf):
    hf("run", "--name", "s", "--", "true", "\x1b]0;title\x07")
    for words in ["list"], ["list", "--json"], ["status", "s"]:
        assert "\x1b" not in hf(*words).stdout and "title" in hf(*words).stdout


def test_commands_are_logged_without_the_values_passed_in(hf):
    hf.sh('env true "$TOKEN"; /bin/false || :', "--env", "TOKEN", env={"TOKEN": "made-up-secret"})
    commands = {tuple(event["argv"]): event["pid"] for event in hf.events(kind="exec")}
    assert ("true", "${TOKEN}") in commands
    assert "made-up-secret" not in hf("log", "last").stdout
    (end,) = [e for e in hf.events(kind="exec_exit") if e["pid"] == commands["/bin/false",]]
    assert end["program"] == "false"
    assert end.get("status", 1) == 1  # before Linux 6.15 it may be unknown


def test_many_launches_at_once_all_start(hf):
    hf.host("sh", "-c", f"seq 200 | xargs -P 16 -I N {HOLDFAST} run -- true")
    assert hf.json("list") == []
