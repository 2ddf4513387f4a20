import re

import pytest

from durak_agents import TrainConfig
from durak_env import Rules, observation_layout
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                heading.lower().replace(" ", "-").replace("`", "") for heading in headings
            ]


@pytest.mark.parametrize("name", ["README.md", "docs/environment.md", "docs/benchmarking.md"])
def test_the_python_examples_run(here, name):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


def test_every_part_of_the_observation_is_documented():
    page = (ROOT / "docs/environment.md").read_text().partition("## The observation")[2]
    assert [name for name in observation_layout(Rules()) if f"`{name}`" not in page] == []


def test_every_setting_is_documented_with_its_default():
    page = (ROOT / "docs/training.md").read_text()
    for name, default in TrainConfig().to_dict().items():
        shown = default if isinstance(default, int | float | str) else ""
        assert f"| `{name}` | {shown} |" in page
