"""The manual's examples run, and its lists match the code."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from typing import get_args

import pytest

from docs.generate import tool_reference
from pca_core.errors import ErrorCode
from pca_core.findings import Code
from pca_schemas.fit import FitArguments
from pca_server import VERSION
from pca_server.tables.shape.condition import Condition
from tests.clients import ROOT, Tools

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_the_tool_reference_is_current():
    assert (ROOT / "docs" / "tools.md").read_text("utf-8") == tool_reference(), "run: uv run python -m docs.generate"


def test_the_library_examples_run():
    examples = blocks(ROOT / "docs" / "library.md", "python")
    assert len(examples) == 4
    exec("\n".join(examples), {})


def test_the_quickstart_prints_the_cities():
    printed = subprocess.run(
        [sys.executable, ROOT / "examples" / "quickstart.py"], capture_output=True, text=True, check=True
    ).stdout
    assert ("81.8%" in printed, "17.9%" in printed) == (True, True)


def test_the_readmes_exchange_is_real(folder):
    (exchange,) = blocks(ROOT / "README.md", "console")
    command, shown = exchange.split("\n", 1)
    *_, tool, arguments = shlex.split(command)
    result = Tools(folder, allow=[ROOT]).call(tool.removeprefix("pca_"), **json.loads(arguments))
    assert json.loads(shown).items() <= result.items()


def test_host_settings_parse_and_name_the_installed_command():
    page, project = ROOT / "docs" / "running.md", tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    settings = [*map(json.loads, blocks(page, "json")), *map(tomllib.loads, blocks(page, "toml"))]
    commands = [servers["pca"]["command"] for setting in settings for servers in setting.values()]
    assert [command if isinstance(command, str) else command[0] for command in commands] == [*project["scripts"]] * 5
    assert json.loads((ROOT / "manifest.json").read_text())["version"] == project["version"] == VERSION


def test_the_examples_of_shaping_are_valid_calls():
    examples = blocks(ROOT / "docs" / "shaping.md", "json")
    assert [Condition.parse(FitArguments.model_validate_json(call).where).names for call in examples] == [
        ["year"],
        ["batch"],
    ]


def test_every_warning_and_error_is_documented():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    assert [code for code in get_args(ErrorCode) + get_args(Code) if f"`{code}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [heading.lower().replace("`", "").replace(" ", "-") for heading in headings]
