"""Seeded random edits, as shell lines that do the same on any file system."""

import random


def random_path(dice):
    return "/".join(dice.choice("abc") for _ in range(dice.choice((1, 1, 2, 2, 3))))


def random_edit(dice, roots=("",)):
    """One edit. It may fail, and never goes through a link, since every link dangles."""
    path, other = (dice.choice(roots) + random_path(dice) for _ in range(2))
    text = f"{dice.randrange(10 ** dice.randint(1, 5))}"
    plain = f"[ ! -L {path} ] &&"
    return dice.choice(
        (
            f"{plain} echo {text} >{path}",
            f"{plain} echo {text} >{path}",
            f"{plain} echo {text} >>{path}",
            f"mkdir -p {path}",
            f"mkdir -p $(dirname {path}) && {plain} echo {text} >{path}",
            f"rm -f {path}",
            f"rm -rf {path}",
            f"rm -rf {path} && mkdir {path}",
            f"rm -rf {path} && echo {text} >{path}",
            f"rm -rf {path} && ln -s nowhere{text} {path}",
            f"mv -T {path} {other}",
            f"{plain} touch {path}",
            f"{plain} chmod {dice.choice(('700', '755', '750'))} {path}",
        )
    )


def random_script(seed, count, **options):
    dice = random.Random(seed)
    edits = (f"({random_edit(dice, **options)}) 2>/dev/null || :\n" for _ in range(count))
    return "umask 022\n" + "".join(edits)


def populate(hf, seed):
    hf.host("sh", "-c", random_script(f"start {seed}", 40))


def seen_inside(hf, session):
    """A listing of all that the agent sees in the project; compare it with seen_on_host."""
    return hf.inside(session, LISTING).stdout


def seen_on_host(hf, root=None):
    return hf.host("sh", "-c", LISTING, cwd=root).stdout


LISTING = (
    "find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\\n' | sort;"
    "find . -name .git -prune -o -type f -exec cksum {} + | sort"
)
