"""Runs the commands of the manual, and follows its links.

A page runs from top to bottom in an empty folder, where `examples` and `meshes` are links to the project's.

- A fenced block whose preceding paragraph ends with a file name in backticks and a colon is written to that file. If
  the file lies in `examples` or `meshes`, the block is compared with it instead, and may omit its opening comment.
- A `sh` block of the tutorial or of a recipe is run, and must succeed. On other pages it is an illustration.
- In a `console` block, each line that starts with "$ " is run in a shell of its own, and must succeed; a page shows a
  failure with `; echo $?`. The lines below it must be lines of its output, in order. "..." stands for whatever is left
  out, be it lines or a part of one. Words must be equal, and numbers close: see `numbers_agree`.
- A training amplifies rounding, so its result differs between machines. Where a block shows such a result, the line
  above it is VARIES, and only its words are compared. The page should then hold the result to a limit.
- A command is left out, with a warning, if it runs a script that needs a module of OPTIONAL_MODULES which is missing.
"""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
import textwrap
import warnings
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
LINKED_FOLDERS = ("examples", "meshes")
OPTIONAL_MODULES = ("deepxde",)
VARIES = "<!-- The figures depend on the training run. -->"
SECONDS_FOR_A_COMMAND = 1800

# Another processor may refine another cell. Errors are estimated to 1%, and proven bounds lie within 5% of each other.
RELATIVE_TOLERANCE = 0.05
# An uncertainty, which is printed as 2.4e-08 or 3e-04, changes by such a factor with one more step of refinement.
UNCERTAINTY_FACTOR = 10
# A figure below this is made of rounding errors, and has no digit that repeats.
ROUNDING_LEVEL = 1e-9
# A maximum is flat, so its place is known to a fraction of the domain, whose size is about 1, and not of its own value.
POSITION_TOLERANCE = 0.02

FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n]*\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"`([\w./-]+\.(?:toml|py|csv|tsv|dat|txt|json|sh|ya?ml|geo|cpp|cmake))`:$")
NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
# The digit of a name such as l2 is no number.
FIGURE = re.compile(rf"(?<![\w.])({NUMBER})(?!\w)")
POSITION = re.compile(rf"\({NUMBER}(?:, {NUMBER})*\)(?:, t = {NUMBER})?")
UNCERTAINTY = re.compile(r"\d(\.\d)?e[-+]\d+")


@dataclass
class Block:
    language: str
    text: str
    lead: str  # the last line before it that is not empty


def blocks_of(page):
    text = page.read_text()
    return [
        Block(fence[3], textwrap.dedent(fence[4]), text[: fence.start()].rstrip().rpartition("\n")[2].strip())
        for fence in FENCE.finditer(text)
    ]


def is_walkthrough(page):
    return page.name == "tutorial.md" or page.parent.name == "recipes"


def name_of(page):
    return str(page.relative_to(ROOT))


def numbers_agree(shown, printed, is_position):
    a, b = float(shown), float(printed)
    if abs(a - b) <= RELATIVE_TOLERANCE * abs(a):
        return True
    if is_position:
        return abs(a - b) <= POSITION_TOLERANCE
    if max(abs(a), abs(b)) < ROUNDING_LEVEL:
        return True
    if UNCERTAINTY.fullmatch(shown) and UNCERTAINTY.fullmatch(printed):
        return a / UNCERTAINTY_FACTOR <= b <= a * UNCERTAINTY_FACTOR
    # The least change can turn 0.12 into 0.13. A count must not change so.
    _, digits, exponent = Decimal(shown).as_tuple()
    return "." in shown and len(digits) > 1 and abs(Decimal(shown) - Decimal(printed)) <= Decimal(10) ** exponent


def line_agrees(shown, printed, compares_numbers=True):
    shown, printed = " ".join(shown.split()), " ".join(printed.split())
    words = [re.escape(part).replace(re.escape("..."), ".*?") for part in FIGURE.split(shown)[::2]]
    match = re.fullmatch(FIGURE.pattern.join(words), printed)
    if not match or not compares_numbers:
        return bool(match)
    positions = [range(*position.span()) for position in POSITION.finditer(shown)]
    return all(
        numbers_agree(figure[0], number, any(figure.start() in position for position in positions))
        for figure, number in zip(FIGURE.finditer(shown), match.groups(), strict=True)
    )


def first_missing_line(excerpt, streams, compares_numbers=True):
    """The order counts within each stream, since buffers decide how a terminal mixes them."""
    unread = [stream.splitlines() for stream in streams]
    for shown in excerpt:
        for lines in unread:
            found = [i for i, printed in enumerate(lines) if line_agrees(shown, printed, compares_numbers)]
            if found:
                del lines[: found[0] + 1]
                break
        else:
            return shown
    return None


def commands_of(console):
    """Each command, with the lines that the page shows of its output."""
    commands = []
    for line in console.replace("\\\n", "").splitlines():
        if line.startswith("$ "):
            commands.append((line[2:], []))
        elif line.strip() not in ("", "..."):
            assert commands, f"A console block starts with a command, and not with: {line}"
            commands[-1][1].append(line)
    return commands


def missing_module(command, folder):
    scripts = [folder / name for name in re.findall(r"[\w./-]+\.py\b", command)]
    source = "\n".join(script.read_text() for script in scripts if script.exists())
    for module in OPTIONAL_MODULES:
        if re.search(rf"^(import|from) {module}\b", source, re.MULTILINE) and not importlib.util.find_spec(module):
            return module
    return None


def run(command, folder, environment, excerpt=(), compares_numbers=True, shell_options="-c"):
    if module := missing_module(command, folder):
        warnings.warn(f"Not run, since {module} is not installed: {command}", stacklevel=1)
        return
    done = subprocess.run(
        ["sh", shell_options, command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=SECONDS_FOR_A_COMMAND,
    )
    transcript = f"$ {command}\n{done.stdout}{done.stderr}"
    if done.returncode != 0:
        pytest.fail(f"The exit status is {done.returncode}.\n{transcript}", pytrace=False)
    if line := first_missing_line(excerpt, [done.stdout, done.stderr], compares_numbers):
        pytest.fail(f"The page shows a line that is not printed, or not in that order:\n{line}\n\n{transcript}", False)


def write_or_compare(name, text, folder):
    path = folder / name
    assert not Path(name).is_absolute() and ".." not in Path(name).parts, f"{name} lies outside the page's folder."
    if name.endswith(".py"):
        compile(text, name, "exec")
    if Path(name).parts[0] in LINKED_FOLDERS:
        copies = (path.read_text(), re.sub(r"\A(#.*\n)+", "", path.read_text()))
        assert text in copies, f"The page's copy of {name} differs from the file."
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    program = Path(os.environ.get("PINNCHECK_PROGRAM", ROOT / "build/bin/pinncheck")).resolve()
    folder = tmp_path_factory.mktemp("bin")
    for name, target in {"pinncheck": str(program), "python": sys.executable}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(target)} "$@"\n')
        (folder / name).chmod(0o755)
    path = f"{folder}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "PINNCHECK_PROGRAM": str(program), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if is_walkthrough(page) or any(block.language == "console" for block in blocks_of(page))],
    ids=name_of,
)
def test_the_commands_print_what_the_page_shows(page, tmp_path, environment):
    for name in LINKED_FOLDERS:
        (tmp_path / name).symlink_to(ROOT / name)
    for block in blocks_of(page):
        if block.language == "console":
            for command, excerpt in commands_of(block.text):
                run(command, tmp_path, environment, excerpt, compares_numbers=block.lead != VARIES)
        elif file_name := FILE_NAME.search(block.lead):
            write_or_compare(file_name[1], block.text, tmp_path)
        elif block.language == "sh" and is_walkthrough(page):
            run(block.text, tmp_path, environment, shell_options="-ec")


def anchors_of(page):
    """As GitHub makes them from the headings."""
    anchors = set()
    for heading in re.findall(r"^#+ +(.*?) *$", FENCE.sub("", page.read_text()), re.MULTILINE):
        title = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        anchor = first = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        anchors.add(anchor)
    return anchors


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "code", FENCE.sub("", page.read_text()))
    links = [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if not re.match(r"[a-z]+:", link)]
    broken = [link for link in links if not resolves(link, page)]
    assert not broken, f"{name_of(page)} has broken links: {' '.join(broken)}"


@pytest.mark.parametrize(
    "shown, printed, agrees",
    [
        ("l2  2.442e-03  0.281%  2.4e-08", "  l2 2.450e-03 0.282% 9.0e-08", True),
        ("l2  2.442e-03", "l2  2.700e-03", False),
        ("l2  2.442e-03", "l2  -2.442e-03", False),
        ("l2  2.442e-03", "h2  2.442e-03", False),
        ("l2  2.442e-03", "l2  2.442e-03  0.281%", False),
        ("l2  2.442e-03 ...", "l2  2.442e-03  0.281%", True),
        ("... 0.281%", "l2  2.442e-03  10.281%", False),
        ("to 2.4e-08", "to 2.4e-06", False),
        ("up to 0.12.", "up to 0.13.", True),
        ("up to 0.1.", "up to 0.2.", False),
        ("max 1.110e-16", "max 0", True),
        ("max 1.110e-16", "max 1.110e-06", False),
        ("at (3.5584e-05), t = 0.46512", "at (-0.0002), t = 0.47", True),
        ("at (0.5, 0)", "at (0.5, 1)", False),
        ("1", "0", False),
        ("at 2 of the 4 values", "at 3 of the 4 values", False),
        ("is proven.", "is estimated.", False),
    ],
)
def test_how_lines_are_compared(shown, printed, agrees):
    assert line_agrees(shown, printed) == agrees


def test_an_excerpt_keeps_its_order():
    assert first_missing_line(["a", "note", "c"], ["a\nb\nc", "note"]) is None
    assert first_missing_line(["c", "a"], ["a\nb\nc", ""]) == "a"
    assert first_missing_line(["a", "a"], ["a", ""]) == "a"
    assert first_missing_line(["off by 1%", "met"], ["off by 7%\nfailed"], compares_numbers=False) == "met"
