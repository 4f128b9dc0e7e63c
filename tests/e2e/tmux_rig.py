"""A real terminal for tests: a private tmux server with one pane."""

import itertools
import re
import shlex
import unicodedata
from typing import NamedTuple

from rig import HOLDFAST, need_program, wait_for

PREFIX = "C-\\"
CONFIG = """
set -g status off
set -g prefix None
set -g default-terminal tmux-256color
set -g history-limit 20000
set -s escape-time 0
set -s extended-keys on
set -s set-clipboard on
set -g bell-action any
"""
ATTRIBUTES = {
    1: "bold",
    2: "faint",
    3: "italic",
    4: "underline",
    5: "blink",
    7: "reverse",
    8: "invisible",
    9: "strike",
}
SERVERS = itertools.count()


class Cell(NamedTuple):
    text: str = " "  # empty for the right half of a wide character
    fg: object = None  # None, an index, or (red, green, blue)
    bg: object = None
    attrs: frozenset = frozenset()


def apply_sgr(pen, parameters):
    codes = (int(code.split(":")[0] or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            pen = Cell()
        elif code in ATTRIBUTES:
            pen = pen._replace(attrs=pen.attrs | {ATTRIBUTES[code]})
        elif code in (38, 48, 58):
            color = next(codes) if next(codes) == 5 else tuple(itertools.islice(codes, 3))
            pen = pen._replace(**{38: {"fg": color}, 48: {"bg": color}, 58: {}}[code])
        elif code // 10 in (3, 4, 9, 10):
            color = None if code % 10 == 9 else code % 10 + (8 if code >= 90 else 0)
            pen = pen._replace(**{"fg" if code // 10 in (3, 9) else "bg": color})
    return pen


def parse_cells(capture, width):
    """Rows of cells, from the output of `tmux capture-pane -epN`."""
    rows, pen = [], Cell()
    for line in capture.split("\n")[:-1]:
        row = []
        for parameters, char in re.findall(r"\x1b\[([0-9;:]*)m|[\x0e\x0f]|(.)", line):
            if not char:
                pen = apply_sgr(pen, parameters) if parameters else pen
            elif row and unicodedata.category(char) in ("Mn", "Me", "Cf"):
                at = -1 if row[-1].text else -2
                row[at] = row[at]._replace(text=row[at].text + char)
            else:
                row.append(pen._replace(text=char))
                if unicodedata.east_asian_width(char) in "WF":
                    row.append(pen._replace(text=""))
        rows.append(row + [Cell()] * (width - len(row)))
    return rows


class Terminal:
    """Runs a program in the rig's project. When it ends, the pane says "[exit STATUS]" and stays.

    with holdfast_terminal(hf, "review", "last") as screen:
        screen.wait("a.txt")
        screen.keys("j", "a")
    """

    def __init__(self, rig, *argv, size=(80, 24), env=None):
        need_program("tmux")
        self.rig = rig
        self.width = size[0]
        self.socket = rig.base / f"tmux-{next(SERVERS)}"
        config = rig.write(rig.base / "tmux.conf", CONFIG)
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        command = shlex.join(
            ["env", "COLORTERM=truecolor", "SHELL=/bin/sh", *settings, *map(str, argv)]
        )
        self.tmux(
            "-f",
            config,
            "new-session",
            "-d",
            "-x",
            size[0],
            "-y",
            size[1],
            "sh",
            "-c",
            f'{command}; echo "[exit $?]"; exec cat',
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.tmux("kill-server", check=None)

    def tmux(self, *words, **options):
        return self.rig.host("tmux", "-u", "-S", self.socket, *map(str, words), **options).stdout

    def ask(self, variable):
        """A tmux format variable, such as alternate_on or cursor_x."""
        return self.tmux("display-message", "-p", "#{%s}" % variable).strip()

    def keys(self, *names):
        """As tmux names them: "j", "Enter", "C-c"."""
        self.tmux("send-keys", "--", *names)

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-dp")

    def click(self, x, y):
        self.type(f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{x + 1};{y + 1}m")

    def resize(self, width, height):
        self.width = width
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self, history=False):
        return self.tmux("capture-pane", "-p", *(["-S", "-"] if history else []))

    def cells(self):
        return parse_cells(self.tmux("capture-pane", "-epN"), self.width)

    def clipboard(self):
        return self.tmux("show-buffer", check=None)

    def until(self, condition, what):
        """Waits until condition(text) holds, and returns the text."""
        try:
            return wait_for(lambda: condition(text := self.text()) and text, what)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen is:\n{self.text()}") from None

    def wait(self, *parts):
        return self.until(lambda text: all(part in text for part in parts), repr(parts))

    def wait_gone(self, part):
        return self.until(lambda text: part not in text, f"{part!r} to go")

    def find(self, part):
        """Waits for `part` and returns its (x, y), on a row without wide characters."""
        lines = self.wait(part).split("\n")
        return next((line.index(part), y) for y, line in enumerate(lines) if part in line)

    def status(self):
        """Waits for the program to end."""
        return int(re.search(r"\[exit (\d+)\]", self.wait("[exit "))[1])

    def picture(self, path, light=False):
        import picture

        picture.draw(self.cells(), light).save(path, optimize=True)


def holdfast_terminal(rig, *words, **options):
    return Terminal(rig, HOLDFAST, *words, **options)
