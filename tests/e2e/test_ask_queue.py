"""Asking and answering: scopes, grants, approvers, the log, and what happens when things break."""

import os
import random
import signal
from pathlib import Path

import pytest

from asking import Approver, Asking, needs_fuse, refused
from rig import PATIENCE_S, wait_for

pytestmark = needs_fuse


def test_a_request_is_held_before_any_effect_and_both_halves_are_logged(hf):
    file = hf.write("file", "old\n")
    session = Asking(hf)
    job = session.start("echo new | tee file")
    request = session.next()
    assert (request["kind"], request["op"], request["target"], request["command"]) == (
        "file",
        "write",
        str(file),
        "tee file",
    )
    assert f"write to {file}" in hf("pending", session.id).stdout
    assert session.sh("cat file") == hf.read("file") == "old\n"

    session.answer("allow")
    assert job.wait() == 0 and hf.read("file") == "new\n"
    assert [e["target"] for e in hf.events(session.id, "request")] == [str(file)]
    assert [(e["id"], e["decision"], e["by"]) for e in hf.events(session.id, "answer")] == [
        (request["id"], "allow", "command")
    ]


def test_each_scope_reaches_as_far_as_it_says(hf):
    hf.write("d/sub/f")
    session = Asking(hf)
    session.run("echo 1 >d/a", "allow")
    session.run("echo 2 >d/a; echo 3 >d/a; sed -i s/3/4/ d/a", "allow", "--scope", "path")
    session.run("echo >d/b; echo >d/c; rm d/sub/f", "allow", "--scope", "dir")
    session.run("for i in $(seq 1000); do echo >$i; done", "allow", "--scope", "root")
    assert hf.read("d/a") == "4\n" and len(os.listdir(hf.project)) == 1001
    assert len(hf.events(session.id, "request")) == 4


def test_deny_and_stop_asking_keeps_earlier_grants(hf):
    session = Asking(hf)
    session.run("echo >kept", "allow", "--scope", "path")
    session.run(
        refused("touch a", "touch b", "mkdir c") + "echo x >kept", "deny", "--scope", "root"
    )
    assert os.listdir(hf.project) == ["kept"] and hf.read("kept") == "x\n"


def test_equal_requests_share_a_prompt_and_a_grant_settles_the_rest(hf):
    for name in "abc":
        hf.write(name)
    session = Asking(hf)
    job = session.start("for i in $(seq 20); do echo x >>a & done; echo >b & echo >c & wait")
    wait_for(lambda: sorted(r["waiting"] for r in session.pending()) == [1, 1, 20])
    shared = next(request for request in session.pending() if request["waiting"] == 20)
    hf("answer", session.id, str(shared["id"]), "allow")
    wait_for(lambda: hf.read("a") == "x\n" * 20)
    assert len(session.pending()) == 2
    session.answer("allow", "--scope", "dir")
    assert job.wait() == 0 and hf.read("b") == hf.read("c") == "\n"


def test_always_holds_for_the_project_until_it_is_revoked(hf):
    first = Asking(hf)
    first.run("echo 1 >f", "allow", "--always")
    second = Asking(hf)
    second.sh(f"echo 2 >f; ! ls {hf.state}/projects")
    hf.sh("echo 3 >f; ! echo >g", "--mode", "ask")

    [grant] = hf.json("grants", first.id)
    assert grant["always"] and grant["target"] == f"{hf.project}/f"
    assert "no grant" in hf("grants", first.id, "--revoke", "nonsense", check=1).stderr
    assert hf.json("grants", first.id, "--revoke", grant["id"]) == []
    second.run("! echo 4 >f", "deny")
    assert hf.read("f") == "3\n" and os.listdir(hf.project) == ["f"]


def test_a_session_grant_lasts_through_resume_but_is_no_other_sessions(hf):
    session = Asking(hf)
    session.run("echo 1 >f", "allow", "--scope", "root")
    hf("kill", session.id)
    session.sh("echo 2 >f")
    hf.sh("! echo 3 >f", "--mode", "ask")
    hf("grants", session.id, "--revoke-all")
    session.sh("! echo 4 >f")
    assert hf.read("f") == "2\n"


def test_a_bad_answer_is_refused_and_the_request_still_waits(hf):
    session = Asking(hf)
    session.start("touch f")
    number = str(session.next()["id"])
    hf("answer", session.id, number, "maybe", check=2)
    hf("answer", session.id, number, "allow", "--scope", "world", check=2)
    hf("answer", session.id, "one", "allow", check=2)
    assert "not waiting" in hf("answer", session.id, "99", "allow", check=1).stderr
    assert len(session.pending()) == 1 and os.listdir(hf.project) == []


def test_a_foreground_run_denies_at_once_and_its_advice_works(hf):
    done = hf.sh("touch 'a b'", "--mode", "ask", check=1)
    assert done.stderr.count("holdfast:") == 1
    assert f"--allow-path '{hf.project}/a b'" in done.stderr and os.listdir(hf.project) == []
    hf.sh("touch 'a b'", "--mode", "ask", "--allow-path", f"{hf.project}/a b")
    assert os.listdir(hf.project) == ["a b"]


def test_a_hostile_name_stays_text(hf):
    session = Asking(hf)
    session.start("touch \"$(printf 'a\\033[2J\\377\\nb')\"")
    assert "target_base64" in session.next()
    assert "a\\e[2J\\xff\\nb" in hf("pending", session.id).stdout
    session.answer("allow", "--scope", "path")
    assert "\033" not in hf("grants", session.id).stdout + hf("log", session.id).stdout
    wait_for(lambda: os.listdir(os.fsencode(hf.project)) == [b"a\033[2J\xff\nb"])


@pytest.mark.parametrize(
    "flags, by",
    [
        (("--ask-timeout", "50ms"), "time-out"),
        (("--approver", "false"), "approver"),
        (("--approver", "kill -9 $$"), "approver"),
        (("--approver", "/no/such/program"), "approver"),
        (("--approver", "echo allow; head -c 9000000 /dev/zero; exit 1"), "approver"),
        (("--approver", "sleep 60", "--ask-timeout", "100ms"), "time-out"),
    ],
)
def test_a_fault_never_means_yes(hf, flags, by):
    assert "Permission denied" in hf.sh("touch f", "--mode", "ask", *flags, check=1).stderr
    assert os.listdir(hf.project) == []
    assert [(e["decision"], e["by"]) for e in hf.events(kind="answer")] == [("deny", by)]


def test_an_approver_is_ended_when_someone_else_answers(hf):
    pid_file = hf.write(hf.base / "pid")
    session = Asking(hf, *Approver(hf, f"echo $$ >{pid_file}; sleep 60").flags)
    job = session.start("touch f")
    pid = int(wait_for(pid_file.read_text))
    session.answer("allow")
    assert job.wait() == 0
    wait_for(lambda: not Path(f"/proc/{pid}").exists(), "the approver to end")


@pytest.mark.parametrize("fatal", ["KILL", "TERM"])
def test_a_held_process_sleeps_through_small_signals_and_dies_of_fatal_ones(hf, fatal):
    session = Asking(hf)
    session.start(
        """exec python3 -Sc 'import os, signal
signal.signal(signal.SIGUSR1, lambda *_: 0); os.mkdir("d")'"""
    )
    request = session.next()
    session.sh(f"kill -USR1 {request['pid']}")
    assert session.pending() == [request]
    session.sh(f"kill -{fatal} {request['pid']}")
    wait_for(lambda: session.pending() == [], "the request to be withdrawn")
    wait_for(lambda: session.sh(f"test -e /proc/{request['pid']} || echo gone"), "it to die")
    assert os.listdir(hf.project) == []


@pytest.mark.parametrize("how", ["kill", "stop"])
def test_a_session_ends_while_requests_are_held(hf, how):
    session = Asking(hf)
    job = session.start("touch a & mkdir b & wait")
    session.next()
    gateway = session.gateway_pid()
    hf(how, session.id)
    job.wait(PATIENCE_S)
    wait_for(lambda: is_gone(gateway), "the gateway to end")
    assert os.listdir(hf.project) == [] and session.pending() == []


def test_a_dead_gateway_fails_what_it_held(hf):
    session = Asking(hf)
    job = session.start("touch f")
    session.next()
    os.kill(session.gateway_pid(), signal.SIGKILL)
    assert job.wait(PATIENCE_S) == 1
    wait_for(lambda: session.pending() == [])
    wait_for(lambda: "file gateway" in hf("log", session.id).stdout)
    hf("kill", session.id)
    assert os.listdir(hf.project) == []
    session.sh("ls")


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


def descendants(pid):
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return []
    return [found for child in children for found in (int(child), *descendants(child))]


@pytest.mark.parametrize("rounds", [4, pytest.param(300, marks=pytest.mark.slow)])
def test_killing_any_part_under_load_leaves_no_process_and_no_torn_file(hf, rounds):
    rng = random.Random(rounds)
    versions = {"a" * 70000, "b" * 70000}
    for text in versions:
        hf.write(f"from/{text[0]}", text)
    hf.write("held/kept")
    for turn in range(rounds):
        session = Asking(hf, "--allow-path", "./work")
        hf.write("work/f", min(versions))
        job = session.start(
            """rm held/kept & ls held/x & for i in $(seq 2000); do
            for v in a b; do cp from/$v work/t; mv work/t work/f; echo; done; done"""
        )
        session.next()
        for _ in range(rng.randrange(1, 9)):
            job.stdout.readline()
        gateway = session.gateway_pid()
        supervisor = int(Path(f"/proc/{gateway}/stat").read_text().rpartition(") ")[2].split()[1])
        family = [supervisor, *descendants(supervisor)]
        os.kill((gateway, supervisor)[turn % 2], signal.SIGKILL)
        hf("kill", session.id)
        wait_for(lambda: all(map(is_gone, family)), "every process to end")
        job.communicate()
        assert hf.read("work/f") in versions and os.listdir(hf.project / "held") == ["kept"]
        hf("rm", "--force", session.id)
