"""The manual's examples, on the files of examples/make_data.py.

`console` and `python` blocks are run, page by page. The commands of `sh` blocks and of `--help`,
which need a card, a cluster or the reader's own files, are only parsed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SCRIPTS = sysconfig.get_path("scripts")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


def run(command, folder=None):
    ended = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": SCRIPTS + os.pathsep + os.environ["PATH"], "MPLBACKEND": "agg"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert ended.returncode == 0, f"{command}\n{ended.stdout}"
    return ended.stdout


def wording(line):
    """Figures differ a little between kinds of processor."""
    return " ".join(re.sub(r"about 10[^ ]+|-?\d[\d.]*(e-?\d+)?", "0", line).split())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    run([sys.executable, ROOT / "examples" / "make_data.py", folder])
    return folder


@pytest.mark.parametrize("page", [it for it in PAGES if blocks(it, "(?:console|python)")])
def test_a_page_runs_and_prints_what_it_shows(page, data, tmp_path):
    shutil.copytree(data, tmp_path, dirs_exist_ok=True)
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, *shown = step.splitlines()
        output = run(["bash", "-o", "pipefail", "-c", command], tmp_path)
        printed = map(wording, output.splitlines())
        for line in shown:
            pattern = ".*".join(map(re.escape, wording(line).split("…")))
            is_found = line.strip() in ("", "…") or any(re.fullmatch(pattern, it) for it in printed)
            assert is_found, f"{command}\ndoes not print\n{line}\nbut\n{output}"
    run([sys.executable, "-c", "".join(blocks(page, "python"))], tmp_path)


def test_the_other_commands_are_understood():
    overview = run(["harmonium", "--help"])
    names = set(re.findall(r"^  ([\w-]+)  ", overview, re.M)) - {"help"}
    helps = [run(["harmonium", name, "--help"]).partition("\nExample")[2] for name in names]
    assert len(helps) > 10 and all("harmonium " in it for it in helps)
    texts = [overview, *helps, *(block for page in PAGES for block in blocks(page, "sh"))]
    for line in re.findall(r"^ *(?:mpiexec -n \d+ )?(harmonium [^>#\n]*)", "\n".join(texts), re.M):
        # An unknown option or value is refused before `--help` is reached.
        run([*shlex.split(line), "--help"])
    reference = PAGES["commands.md"].read_text("utf-8")
    assert not [name for name in names if f"| `{name}" not in reference]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")
    ):
        target = PAGES[page].parent / (path or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
