"""Does seeded random things in the current directory, and prints what came of each."""

import errno
import fcntl
import hashlib
import mmap
import os
import random
import stat
import sys

rng = random.Random(int(sys.argv[1]))
handles = []


def path():
    return "/".join(rng.choice("abc") for _ in range(rng.choice((1, 1, 1, 2, 2, 3))))


def data():
    return rng.randbytes(rng.choice((1, 100, 5000, 200000)))


def digest(content):
    return len(content), hashlib.md5(content).hexdigest()


def described(info):
    directory = stat.S_ISDIR(info.st_mode)
    return oct(info.st_mode), None if directory else (info.st_size, info.st_nlink)


def handle():
    if not handles:
        raise OSError(errno.EBADF, "none is open")
    return rng.choice(handles)


def write(mode):
    with open(path(), mode) as file:
        return file.write(data())


def read():
    with open(path(), "rb") as file:
        return digest(file.read())


def keep_open():
    handles.append(os.open(path(), os.O_RDWR | rng.choice((0, os.O_CREAT)), 0o644))
    if len(handles) > 4:
        os.close(handles.pop(0))


def write_mapped():
    fd = handle()
    if size := os.fstat(fd).st_size:
        with mmap.mmap(fd, size) as mapped:
            mapped[rng.randrange(size)] = rng.randrange(256)


def set_times():
    name, when = path(), rng.randrange(10**18)
    os.utime(name, ns=(when, when), follow_symlinks=False)
    return os.lstat(name).st_mtime_ns


def attributes():
    name = path()
    return sorted((key, os.getxattr(name, key)) for key in os.listxattr(name) if "user." in key)


OPERATIONS = {
    "write": lambda: write("wb"),
    "append": lambda: write("ab"),
    "create": lambda: write("xb"),
    "read": read,
    "list": lambda: sorted(os.listdir(rng.choice((".", path())))),
    "stat": lambda: described(os.stat(path())),
    "lstat": lambda: described(os.lstat(path())),
    "mkdir": lambda: os.mkdir(path()),
    "rmdir": lambda: os.rmdir(path()),
    "unlink": lambda: os.unlink(path()),
    "rename": lambda: os.rename(path(), path()),
    "link": lambda: os.link(path(), path(), follow_symlinks=False),
    "symlink": lambda: os.symlink(rng.choice("abc"), path()),
    "readlink": lambda: os.readlink(path()),
    "chmod": lambda: os.chmod(path(), rng.choice((0o700, 0o755, 0o770))),
    "truncate": lambda: os.truncate(path(), rng.randrange(9000)),
    "times": set_times,
    "setxattr": lambda: os.setxattr(path(), "user." + rng.choice("xy"), rng.randbytes(9)),
    "removexattr": lambda: os.removexattr(path(), "user." + rng.choice("xy")),
    "xattrs": attributes,
    "open": keep_open,
    "pwrite": lambda: os.pwrite(handle(), data(), rng.randrange(9000)),
    "pread": lambda: digest(os.pread(handle(), 300000, 0)),
    "fstat": lambda: described(os.fstat(handle())),
    "ftruncate": lambda: os.ftruncate(handle(), rng.randrange(9000)),
    "fallocate": lambda: os.posix_fallocate(handle(), 0, rng.randrange(1, 9000)),
    "copy": lambda: os.copy_file_range(handle(), handle(), 500, 0, 9000),
    "mmap": write_mapped,
    "flock": lambda: fcntl.flock(handle(), rng.choice((1, 2, 8)) | fcntl.LOCK_NB),
}

os.umask(0o022)
for step in range(int(sys.argv[2])):
    name = rng.choice(list(OPERATIONS))
    try:
        outcome = OPERATIONS[name]()
    except OSError as error:
        outcome = errno.errorcode[error.errno]
    print(step, name, outcome)
