"""Every example in the docs runs, and every link between them leads somewhere."""

import glob
import re
import shlex
import shutil
from pathlib import Path

import pytest

import coordinator
from agents import Text
from coordinator.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_command(line):
    words = shlex.split(line.removeprefix("$ ").removeprefix("scripts/run "), comments=True)
    if words[0] == "accord":
        arguments = [match for word in words[1:] for match in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        assert main(arguments) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if kind == "console":
            for line in re.findall(r"^\$ .*", text, re.MULTILINE):
                run_command(line)
        elif kind == "python":
            exec(compile(text, page.name, "exec"), {"__name__": "__main__"})
        elif kind in ("ci", "dagitty"):
            assert coordinator.resolve([Text(f"example.{kind}", text)]).dag.variables
        elif kind == "toml" and page.name == "resolve.md":
            Path("knowledge.toml").write_text(text)
            run_command("accord resolve examples/clinic/* --knowledge knowledge.toml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (file, anchor)
