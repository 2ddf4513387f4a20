import functools
import importlib
import re
import shlex
import subprocess
import sys
import textwrap
import types
from collections import Counter
from pathlib import Path

import pytest

import durak_agents
from durak_agents import TrainConfig, cli
from durak_env import Rules, load_position, observation_layout
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^( *```){language}\n(.*?)^\1", page.read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for _, block in found]


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = Counter(re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings)
            assert anchor in slugs or slugs[anchor.removesuffix("-1")] > 1


def small_training(given):
    """The same settings, with a budget of two short iterations."""
    small = {name: value for name, value in given.items() if name != "minutes"}
    small |= {"steps": 2048, "eval_deals": min(given.get("eval_deals", 1), 1), "threads": 1}
    if "eval_steps" in given:
        small["eval_steps"] = 1024
    return small | {"games": 64, "snapshots": 0}


@pytest.fixture
def small_budgets(monkeypatch):
    def shrink(name, change, **fixed):
        real = getattr(durak_agents, name)

        @functools.wraps(real)
        def cheap(*args, **given):
            return real(*args, **change(given) | fixed)

        monkeypatch.setattr(durak_agents, name, cheap)

    shrink("train", small_training)
    shrink("train_seeds", small_training, seeds=2)
    shrink("compare", small_training, seeds=2)
    shrink("exploit", small_training, deals=4)
    shrink("dataset", dict, games=20, workers=1)
    shrink("match", dict, deals=10, workers=1)


@pages_with("python")
@pytest.mark.usefixtures("small_budgets")
def test_the_python_examples_run(here, monkeypatch, page):
    """A page is one script, but a block that begins with `# name.py` is a file beside it."""
    script = types.ModuleType("script")
    monkeypatch.setitem(sys.modules, "script", script)
    monkeypatch.syspath_prepend(here)
    for number, block in enumerate(blocks(page, "python"), 1):
        if named := re.match(r"# (\w+)\.py\n", block):
            Path(f"{named[1]}.py").write_text(block)
            importlib.invalidate_caches()
            importlib.import_module(named[1])
        else:
            exec(compile(block, f"{page.name}, block {number}", "exec"), vars(script))


@pages_with("sh")
def test_the_commands_are_understood(durak, monkeypatch, page):
    for name in cli.COMMANDS:
        monkeypatch.setattr(f"durak_agents.cli.{name}.run", lambda args: 0)
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("durak "):
            status, _, error = durak(*shlex.split(line, comments=True)[1:])
            assert (status, error) == (0, ""), line


@pages_with("toml")
def test_the_recipes_and_positions_load(tmp_path, page):
    for block in blocks(page, "toml"):
        (path := tmp_path / "example.toml").write_text(block)
        if re.search(r"^hands =", block, re.MULTILINE):
            assert load_position(path).legal_moves()
        else:
            assert TrainConfig.load(path) != TrainConfig()


def test_the_site_builds_without_a_warning(tmp_path):
    """It warns of a broken link, a page in no menu, and an argument that a docstring omits."""
    flags = "--builder", "text", "--fail-on-warning", "--quiet"
    command = sys.executable, "-m", "sphinx", *flags, ROOT / "docs", tmp_path
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stderr, done.returncode) == ("", 0)
    page = " ".join((tmp_path / "api.txt").read_text().split())
    assert not re.findall(r"Pydantic\w+|<lambda>|Annotated|docs/[\w-]+\.md", page)
    for name, default in TrainConfig().to_dict().items():
        shown = re.search(
            rf'\*\*{name}\*\* \(\*[^)]+\) -- [^*]+ \(default "([^*]+?)"\)',
            page.partition("class durak_agents.TrainConfig")[2],
        )
        assert shown[1] == repr(default)


def test_the_citation_names_this_version():
    assert f"\nversion: {durak_agents.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_every_part_of_the_observation_is_documented():
    page = (ROOT / "docs/observation.md").read_text()
    assert [
        name for name in observation_layout(Rules(4, teams=True)) if f"`{name}`" not in page
    ] == []
