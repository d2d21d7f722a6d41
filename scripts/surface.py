"""Holds every public name and signature against public-surface.txt; `--update` rewrites that file.

It needs the wheel installed, and `cargo doc --package harmonium` to have run.
"""

import ast
import difflib
import html
import inspect
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import harmonium

ROOT = Path(__file__).parent.parent
SNAPSHOT = ROOT / "public-surface.txt"
RUSTDOC = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "doc" / "harmonium"
# The compiler adds these, and which ones depends on its version.
UNPROMISED_TRAITS = re.compile(r"Freeze|Unpin|UnwindSafe|StructuralPartialEq|TrivialClone")


def text_of(markup: str) -> str:
    markup = re.sub(r"<summary.*?</summary>", "", markup).replace("<div", " <div")
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
    # Where rustdoc breaks lines is no part of a signature.
    return re.sub(r", \)", ")", text.replace("( ", "(")).removesuffix(",")


def rust_item(page: str) -> Iterator[str]:
    page = page.partition('id="blanket-implementations"')[0]
    own, *traits = re.split(r'id="(?:trait|synthetic)-implementations"', page)
    declaration = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', own, re.DOTALL)[0]
    yield text_of(declaration).partition(" {")[0].replace("]pub", "] pub")
    members = (
        r'<(?:h[34]|span[^>]*) class="(?:code-header|structfield)[^"]*">(.*?)</(?:h[34]|code)>'
    )
    found = {text_of(it).removeprefix("§") for it in re.findall(members, own, re.DOTALL)}
    yield from sorted(it for it in found if not it.startswith("impl"))
    headers = re.findall(r'<h3 class="code-header">(.*?)</h3>', "".join(traits), re.DOTALL)
    names = {re.sub(r"^impl(<.*?>)? | for .*", "", text_of(it)) for it in headers}
    if promised := sorted(it for it in names if not UNPROMISED_TRAITS.search(it)):
        yield "implements " + ", ".join(promised)


def rust() -> Iterator[str]:
    index = (RUSTDOC / "all.html").read_text("utf-8")
    for name, page in sorted(
        (b, a) for a, b in re.findall(r'<li><a href="([^"#]+)">(\w+)<', index)
    ):
        yield from (f"rust {name}: {it}" for it in rust_item((RUSTDOC / page).read_text("utf-8")))


def help_of(*command: str) -> str:
    program = [sys.executable, "-m", "harmonium", *command, "-h"]
    return subprocess.check_output(program, text=True, env=os.environ | {"COLUMNS": "1000"})


def commands() -> Iterator[str]:
    listed = help_of().partition("Commands:")[2].partition("\n\n")[0]
    for command in sorted(set(re.findall(r"^  ([\w-]+)", listed, re.MULTILINE)) - {"help"}):
        text = help_of(command)
        yield "command " + re.findall(r"Usage: harmonium (.*)", text)[0]
        arguments = re.split(r"\n {2,6}(?=[-<\[])", text.partition("\nExample")[0])[1:]
        for argument in sorted(arguments, key=lambda it: re.sub(r"^-\w, ", "", it)):
            name = re.split(r"  |\n", argument)[0]
            values = re.findall(r"\[possible values: .*?\]", " ".join(argument.split()))
            if name != "-h, --help":
                yield " ".join([f"command {command}: {name}", *values])


def signature(function: Callable[..., Any]) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [it.replace(annotation=it.empty) for it in parameters if it.name != "self"]
    return str(inspect.Signature(bare))


def python_class(kind: type[object]) -> Iterator[str]:
    """What a class takes from scikit-learn is that project's to keep."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("harmonium")]
    for name in sorted({name for base in ours for name in vars(base) if not name.startswith("_")}):
        member = getattr(kind, name)
        if isinstance(member, property):
            yield name
        elif callable(member) and not re.fullmatch(r"set_\w+_request", name):
            yield name + signature(member)
    nodes = ast.walk(ast.parse("".join(inspect.getsource(base) for base in ours)))
    stored = {
        it.attr for it in nodes if isinstance(it, ast.Attribute) and type(it.ctx) is ast.Store
    }
    yield from sorted(name for name in stored if re.fullmatch(r"[a-z]\w*_", name))


def python() -> Iterator[str]:
    for name in harmonium.__all__:
        item = getattr(harmonium, name)
        is_called_by_users = inspect.isfunction(item) or hasattr(item, "get_params")
        yield f"python {name}{signature(item) if is_called_by_users else ''}"
        if inspect.isclass(item):
            yield from (f"python {name}.{member}" for member in python_class(item))


def main() -> None:
    surface = [f"{line}\n" for line in [*rust(), *commands(), *python()]]
    if sys.argv[1:] == ["--update"]:
        SNAPSHOT.write_text("".join(surface), "utf-8")
    recorded = SNAPSHOT.read_text("utf-8").splitlines(keepends=True)
    if changes := "".join(difflib.unified_diff(recorded, surface, SNAPSHOT.name, "now", n=0)):
        sys.exit(
            f"{changes}\nThe public surface has changed. What has been released must keep working; "
            "record additions with `python scripts/surface.py --update`."
        )


if __name__ == "__main__":
    main()
