"""What an approval root holds, and that it is an ordinary disk once that is allowed."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest

from asking import Approver, Asking, needs_fuse, refused
from rig import need_program, snapshot, wait_for

pytestmark = needs_fuse
PYTHON = ("/usr/bin/python3", "-S", "-c")
ALLOW_ALL = ("--mode", "ask", "--allow-path", "**")

# What is done, and the operation and target that are asked for.
MUTATIONS = [
    ("os.write(os.open('file', os.O_WRONLY), b'x')", "write", "file"),
    ("open('file', 'a').write('x')", "write", "file"),
    ("os.open('file', os.O_RDONLY | os.O_TRUNC)", "write", "file"),
    ("mmap.mmap(os.open('file', os.O_RDWR), 1)[0] = 65", "write", "file"),
    ("os.posix_fallocate(os.open('file', os.O_WRONLY), 0, 99)", "write", "file"),
    ("os.copy_file_range(os.open('other', 0), os.open('file', 1), 3)", "write", "file"),
    ("open('new', 'w').write('x')", "create", "new"),
    ("os.mkfifo('new')", "create", "new"),
    ("os.truncate('file', 1)", "truncate", "file"),
    ("os.unlink('file')", "unlink", "file"),
    ("os.mkdir('new')", "mkdir", "new"),
    ("os.rmdir('dir')", "rmdir", "dir"),
    ("os.rename('file', 'other')", "rename", "file"),
    ("os.rename('dir', 'new')", "rename", "dir"),
    ("os.link('file', 'new')", "link", "file"),
    ("os.symlink('file', 'new')", "symlink", "new"),
    ("os.chmod('file', 0o700)", "chmod", "file"),
    ("os.fchmod(os.open('file', os.O_RDONLY), 0o700)", "chmod", "file"),
    ("os.utime('file', (1, 1))", "times", "file"),
    ("os.setxattr('file', 'user.new', b'x')", "xattr", "file"),
    ("os.removexattr('file', 'user.old')", "xattr", "file"),
]


def state(root):
    stamps = {p.name: (p.lstat().st_mtime_ns, p.lstat().st_ctime_ns) for p in root.iterdir()}
    return snapshot(root), stamps


def outcome(root):
    file = root / "file"
    extra = file.exists() and (file.stat().st_mtime == 1, sorted(os.listxattr(file)))
    return snapshot(root), extra


@pytest.mark.parametrize("code, op, name", MUTATIONS)
def test_each_mutation_is_denied_without_effect_or_allowed_in_full(hf, code, op, name):
    hf.write("other", "other\n")
    os.setxattr(hf.write("file", "contents\n"), "user.old", b"1")
    (hf.project / "dir").mkdir()
    plain = shutil.copytree(hf.project, hf.base / "plain")
    command = (*PYTHON, f"import os, mmap; {code}")
    before = state(hf.project)

    denied = hf("run", "--mode", "ask", "--", *command, check=1)
    assert "PermissionError: [Errno 13]" in denied.stderr
    assert state(hf.project) == before

    approver = Approver(hf)
    hf("run", "--mode", "ask", *approver.flags, "--", *command)
    hf.host(*command, cwd=plain)
    assert approver.asked() == [(op, name)]
    assert outcome(hf.project) == outcome(plain)


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 23))]
)
def test_random_operations_match_a_plain_directory(hf, seed):
    script = Path(__file__).with_name("random_operations.py").read_text()
    command = (*PYTHON, script, str(seed), "3000")
    plain = hf.base / "plain"
    plain.mkdir()
    expected = hf.host(*command, cwd=plain).stdout.splitlines()
    found = hf("run", *ALLOW_ALL, "--approver", "true", "--", *command).stdout.splitlines()
    assert next(((a, b) for a, b in zip(found, expected) if a != b), None) is None
    assert snapshot(hf.project) == snapshot(plain)


def test_reads_pass_without_a_request(hf):
    hf.write("d/small", "text\n")
    hf.write("d/large", "0123456789" * 100000)
    hf.write("run", "#!/bin/sh\necho ran\n", mode=0o755)
    (hf.project / "link").symlink_to("d/small")
    script = "cat link; md5sum d/large; ls -l d; ./run; find . | sort"
    assert hf.sh(script, "--mode", "ask").stdout == hf.host("sh", "-ec", script).stdout
    assert hf.events(kind="request") == []


def test_git_and_sqlite_work_once_allowed(hf):
    hf.write("a", "1\n")
    hf.git_init()
    hf.sh("echo 2 >a; git mv a b; git commit -qam Second; git gc -q; git fsck", *ALLOW_ALL)
    assert hf.git("log", "--format=%s") == "Second\nStart\n"
    assert hf.git("status", "--short") == ""

    writer = (
        "import sqlite3; db = sqlite3.connect('db', timeout=60)\n"
        "for i in range(40): db.execute('insert into t values (1)'); db.commit()"
    )
    query = "import sqlite3, sys; print(*sqlite3.connect('db').execute(sys.argv[1]))"
    hf.write("writer.py", writer)
    hf.write("query.py", query)
    hf.sh(
        "python3 query.py 'pragma journal_mode=wal'; python3 query.py 'create table t (n)'\n"
        "python3 writer.py & python3 writer.py; wait $!",
        *ALLOW_ALL,
    )
    check = "select count(*), (select * from pragma_integrity_check) from t"
    assert hf.host(*PYTHON, query, check).stdout == "(80, 'ok')\n"


@pytest.mark.parametrize("call", ["flock", "lockf"])
def test_locks_exclude_the_host_and_a_waiter_goes_on(hf, call):
    session = Asking(hf, "--allow-path", "lock")
    take = f"python3 -Sc \"from fcntl import *; {call}(open('lock', 'w'), LOCK_EX%s)\""
    with open(hf.write("lock"), "w") as file:
        getattr(fcntl, call)(file, fcntl.LOCK_EX)
        session.sh(take % " | LOCK_NB", check=1)
        waiter = session.start(take % "")
        session.sh("cat lock")
        assert waiter.poll() is None
    assert waiter.wait() == 0


@pytest.mark.parametrize(
    "save",
    [
        "sed -i s/old/new/ notes",
        "echo new >notes.tmp; mv notes.tmp notes",
        "echo new >notes.tmp.4242.17; chmod 600 notes.tmp.4242.17; mv notes.tmp.4242.17 notes",
        "python3 -c \"import os, tempfile; open('notes').read(); fd, t = tempfile.mkstemp(dir='.');"
        "os.write(fd, b'new\\n'); os.close(fd); os.replace(t, 'notes')\"",
        "vim -n -N -u NONE -i NONE -es +%s/old/new/ +wq notes",
    ],
)
def test_a_save_through_a_temporary_file_costs_one_answer(hf, save):
    need_program(save.split()[0] if save.startswith("vim") else "sed")
    notes = hf.write("notes", "old\n")
    approver = Approver(hf)
    hf.sh(save, "--mode", "ask", *approver.flags)
    assert [r.get("destination", r["target"]) for r in approver.requests()] == [str(notes)]
    assert os.listdir(hf.project) == ["notes"] and hf.read("notes") == "new\n"


def test_a_yes_to_one_file_replaces_no_other(hf):
    hf.write("notes", "old\n")
    hf.write("victim", "kept\n")
    for name in ("notes.tmp", "plain"):
        approver = Approver(hf, f"! grep -q /victim {hf.base}/requests.jsonl")
        hf.sh(f"echo new >{name}; mv {name} victim", "--mode", "ask", *approver.flags, check=1)
        assert approver.asked() == [("create", name), ("rename", name)]
    assert hf.read("victim") == "kept\n"


@pytest.mark.parametrize(
    "script",
    [
        "echo x >free/../kept/file",
        "ln -s ../kept/file free/l; echo x >free/l",
        "ln -s ../kept free/l; echo x >free/l/new",
        "ln kept/file free/l",
        "mv kept/file free/l",
        "mv kept free/l",
        "echo x >free/f; mv free/f kept/file",
        "echo x >free/twin",
        "chmod 777 free/twin",
    ],
)
def test_a_grant_cannot_be_stretched(hf, script):
    hf.write("free/own")
    os.link(hf.write("kept/file", "kept\n"), hf.project / "free/twin")
    before = snapshot(hf.project / "kept")
    done = hf.sh(
        f"echo fine >free/own; {script}", "--mode", "ask", "--allow-path", "./free", check=None
    )
    assert "Permission denied" in done.stderr and hf.read("free/own") == "fine\n"
    assert snapshot(hf.project / "kept") == before


@pytest.mark.parametrize(
    "script",
    [
        "echo x >.envrc",
        "echo x >f; mv f .git/hooks/pre-commit",
        "git config core.pager x",
        "mv .git g",
        "mkdir d; echo x >d/tasks.json; mv d .vscode",
        "mkdir d; ln -s d .vscode",
        "ln -s /etc/passwd l",
    ],
)
def test_flagged_paths_are_asked_for_under_a_broader_grant(hf, script):
    hf.git_init()
    approver = Approver(hf)
    hf.sh(script, *ALLOW_ALL, *approver.flags)
    assert [bool(request.get("flagged")) for request in approver.requests()] == [True]


def test_rules_deny_what_amounts_to_the_operation(hf):
    hf.write("src/a.c", "kept\n")
    hf.write("key.pem", "secret\n")
    flags = (*ALLOW_ALL, "--deny-path", "write,unlink:*.c", "--deny-path", "read:*.pem")
    steps = (
        "rm src/a.c",
        "echo x >src/a.c",
        "echo x >b; mv b src/a.c",
        "mv src/a.c b",
        "mv src moved",
        "cat key.pem",
        "mv key.pem k",
        "ln key.pem k",
    )
    hf.sh(refused(*steps) + "chmod 600 src/a.c; cat src/a.c", *flags)
    assert hf.read("src/a.c") == "kept\n" and hf.events(kind="request") == []
    assert [event["by"] for event in hf.events(kind="answer")] == ["rule"] * len(steps)


def test_rights_never_reach_the_host(hf):
    hf.sh("touch f; chmod 6755 f; ! mknod null c 1 3", *ALLOW_ALL)
    assert snapshot(hf.project) == {b"f": ("file", 0o755, b"")}


def test_host_edits_show_up_inside(hf):
    session = Asking(hf)
    look = "find . -printf '%p %y %m %s\\n' | sort; grep -rs . . | sort"
    edits = (
        "mkdir d; echo 1 >d/a; echo 1 >b",
        "echo 2 >d/a",
        "echo 33 >>b; chmod 600 b",
        "echo 4 >t; mv t d/a",
        "mv d e; mkdir d",
        "rm b; mkdir b; echo 5 >b/c",
        "rm -r e; echo 6 >e",
        "rm -r b d e",
    )
    for edit in edits:
        hf.host("sh", "-ec", edit)
        expected = hf.host("sh", "-c", look).stdout
        wait_for(lambda: session.sh(look) == expected, edit)


def test_an_open_file_outlives_its_replacement_on_the_host(hf):
    hf.write("f", "old\n")
    replaced = 'timeout 20 sh -c "until [ \\$(stat -c %s f) = 8 ]; do sleep 0.01; done"'
    job = Asking(hf).start(f"exec 3<f; echo; {replaced}; stat -c %s f - <&3; cat f - <&3")
    job.stdout.readline()
    os.rename(hf.write("t", "the new\n"), hf.project / "f")
    assert job.communicate()[0] == "8\n4\nthe new\nold\n"


def test_roots_nest_with_other_grants_and_hide_what_is_hidden(hf):
    for name in ("ro/f", "rw/f", "cow/f", "secret", "vault/key", "vault/open/f", "d/f"):
        hf.write(name, "host\n")
    other = hf.write(hf.base / "other/f", "host\n").parent
    approver = Approver(hf)
    done = hf.sh(
        refused(
            "echo new >ro/f",
            "cat secret",
            "cat vault/key",
            "mv vault v",
            "echo x >secret",
            "mv d/f secret",
        )
        + f"echo new | tee rw/f cow/f d/f {other}/f >/dev/null; ls . vault; cat vault/open/f",
        "--mode",
        "ask",
        "--ask",
        str(other),
        "--ro",
        "ro",
        "--rw",
        "rw",
        "--cow",
        "cow",
        "--hide",
        "secret",
        "--hide",
        "vault",
        "--ro",
        "vault/open",
        *approver.flags,
    )
    assert done.stdout.split() == ".: cow d ro rw vault vault: open host".split()
    assert [r["target"] for r in approver.requests()] == [f"{hf.project}/d/f", f"{other}/f"]
    assert [hf.read(name) for name in ("rw/f", "d/f", other / "f")] == ["new\n"] * 3
    assert [hf.read(name) for name in ("ro/f", "cow/f", "secret")] == ["host\n"] * 3


@pytest.mark.parametrize(
    "mode, granted",
    [("cow", "keys/token"), ("cow", "keys"), ("ask", "keys/token"), ("ask", "keys")],
)
def test_ask_read_holds_every_read(hf, mode, granted):
    hf.write("keys/token", "secret\n")
    flags = ("--mode", mode, "--ask-read", granted, "--allow-path", "**")
    done = hf.sh(refused("cat keys/token", "ln keys/token t", "mv keys/token t", "cat t"), *flags)
    assert "secret" not in done.stdout
    approver = Approver(hf)
    assert hf.sh("cat keys/token keys/token", *flags, *approver.flags).stdout == "secret\n" * 2
    assert approver.asked() == [("read", "token")] * 2
