"""The manual, followed as a new user would.

Each page's `sh` and `python` blocks run in order, in a folder that holds what the pages assume.
Commands that need a dataset, a cluster or a person are in other blocks, and are only parsed.
"""

import re
import shlex
import shutil
import subprocess
import tomllib
from dataclasses import replace
from pathlib import Path
from string import Template

import pytest

from earsight.cli.commands import build_app
from earsight.cli.main import run
from earsight.tables.events import Events
from earsight.tables.names import strings
from earsight.tables.read import read_events
from earsight.tables.write import write_events

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(kind, text.replace("\\\n", " ")) for kind, text in found]


def over(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def desk(street, tmp_path, monkeypatch):
    """`videos/`, with their `events.csv`, `sites.csv` and `scenes.csv`."""
    shutil.copytree(street, tmp_path / "videos")
    truth = read_events(tmp_path / "videos" / "truth.csv")
    write_events(replace(truth, site=None), tmp_path / "events.csv")
    rows = [f"videos/{file.name},{file.name.partition('-')[0]}" for file in truth.files]
    (tmp_path / "sites.csv").write_text("\n".join(["file,site", *rows]))
    nan = float("nan")
    scenes = [(file, nan, nan, "odd" if int(file.name[6]) % 2 else "even") for file in truth.files]
    write_events(
        Events.of(scenes, site=strings(file.name[:7] for file in truth.files)),
        tmp_path / "scenes.csv",
    )
    monkeypatch.chdir(tmp_path)


@pytest.mark.network
@over([page for page in PAGES if {"sh", "python"} & dict(blocks(page)).keys()])
def test_the_pages_commands_run(page, desk):
    for kind, text in blocks(page):
        if kind == "python":
            exec(text, {})
        elif kind == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
            Path(name[1]).write_text(text)
        for line in text.splitlines() if kind == "sh" else ():
            if line.startswith("earsight "):
                assert run(shlex.split(line, comments=True)[1:]) == 0, line
            else:
                subprocess.run(line, shell=True, check=True)


@pytest.mark.slow
def test_every_command_in_the_manual_parses():
    lines = [line for page in PAGES for _, text in blocks(page) for line in text.splitlines()]
    variables = dict(
        shlex.split(line)[0].split("=", 1) for line in lines if re.match("[A-Z]+=", line)
    )
    commands = [
        Template(line).substitute(variables) for line in lines if line.startswith("earsight ")
    ]
    assert len(commands) > 30
    for command in commands:
        arguments = shlex.split(command, comments=True)[1:]
        build_app(arguments).parse_args(arguments)


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", text).lower().replace(" ", "-") for text in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_light_install_keeps_the_full_ones_lower_bounds():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
        for folder in (ROOT, ROOT / "light")
    )
    bounds = [{re.split(",<|;", line)[0] for line in lines} for lines in (light, full)]
    assert bounds[0] <= bounds[1]
