#!/usr/bin/python3
"""Saves a tmux pane as a PNG, to look at a screen as a user would. Needs Pillow and DejaVu.

    tests/e2e/picture.py [--light] OUT.png [TMUX-OPTION...]      such as -L NAME or -S SOCKET
"""

import subprocess
import sys

from PIL import Image, ImageDraw, ImageFont

from tmux_rig import parse_cells

WIDTH, HEIGHT, MARGIN = 9, 18, 8
BASIC = (
    "1d1f21 e06c75 7fbf6a d8b45a 4f8fe0 c678dd 56b6c2 c5c8c6 "
    "6b7280 ff7b86 98e07f f0d070 7ab8ff de9bf5 70d5e0 ffffff"
).split()
BASIC_ON_LIGHT = (
    "000000 c01c28 1b7534 9a6a00 1560c4 8437c4 0b727c d0cfcc "
    "5e5c64 f03b44 26a244 c08a00 2a7bde c061cb 1aa5b8 ffffff"
).split()


def rgb(color, default, light):
    if color is None or isinstance(color, tuple):
        return color or default
    if color < 16:
        return tuple(bytes.fromhex((BASIC_ON_LIGHT if light else BASIC)[color]))
    if color >= 232:
        return (8 + (color - 232) * 10,) * 3
    steps = ((color - 16) // 36, (color - 16) // 6 % 6, (color - 16) % 6)
    return tuple(55 + 40 * step if step else 0 for step in steps)


def draw(rows, light=False):
    ink, paper = ((36, 41, 47), (255, 255, 255)) if light else ((216, 220, 228), (20, 23, 30))
    fonts = {
        (bold, italic): ImageFont.truetype(f"DejaVuSansMono{suffix}.ttf", 15)
        for bold, italic, suffix in (
            (0, 0, ""),
            (1, 0, "-Bold"),
            (0, 1, "-Oblique"),
            (1, 1, "-BoldOblique"),
        )
    }
    size = (len(rows[0]) * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, paper)
    pen = ImageDraw.Draw(image)
    letters = []
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
            fg, bg = rgb(cell.fg, ink, light), rgb(cell.bg, paper, light)
            if "reverse" in cell.attrs:
                fg, bg = bg, fg
            if "faint" in cell.attrs:
                fg = tuple((3 * a + 2 * b) // 5 for a, b in zip(fg, bg))
            pen.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), fill=bg)
            for attr, offset in (("underline", HEIGHT - 2), ("strike", HEIGHT // 2)):
                if attr in cell.attrs:
                    pen.line((x, y + offset, x + WIDTH - 1, y + offset), fill=fg)
            is_border = "─" <= cell.text <= "╿"
            font = fonts["bold" in cell.attrs and not is_border, "italic" in cell.attrs]
            if cell.text.strip() and "invisible" not in cell.attrs:
                letters.append(((x, y), cell.text, fg, font))
    for letter in letters:
        pen.text(*letter)
    return image


def main(words):
    light = words[:1] == ["--light"]
    if len(words) <= light:
        sys.exit(__doc__)
    path, *options = words[light:]

    def tmux(*command):
        return subprocess.check_output(["tmux", "-u", *options, *command], text=True)

    width = int(tmux("display-message", "-p", "#{pane_width}"))
    draw(parse_cells(tmux("capture-pane", "-epN"), width), light).save(path)


if __name__ == "__main__":
    main(sys.argv[1:])
