"""The public interface is pinned and documented, and the manual's code runs as shown."""

import inspect
import re
import sys
from pathlib import Path

import pytest

import erm_fast as ef
from tests import downstream, public_api

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


def test_the_public_interface_is_as_pinned():
    assert list(public_api.lines()) == (ROOT / "tests/public_api.txt").read_text().splitlines()


@pytest.mark.parametrize(("name", "item"), list(public_api.public_names()))
def test_every_name_has_an_example_and_a_typed_use(name, item):
    short = name.rpartition(".")[2]
    has_own_doc = inspect.isclass(item) or inspect.isfunction(item)
    assert (
        ">>>" in item.__doc__
        if has_own_doc
        else f">>> {short}(" in sys.modules["erm_fast.losses"].__doc__
    )
    assert re.search(rf"\.{short}\b", inspect.getsource(downstream))


def test_the_reference_lists_every_function():
    listed = re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text("utf-8"))
    functions = {name for name in ef.__all__ if inspect.isroutine(getattr(ef, name))}
    assert functions - set(listed) == set()


def test_the_typed_program_runs():
    assert all(0 < downstream.upper_limit(fit) <= 2 for fit in downstream.learners())
    assert all(interval.estimate in interval for interval in downstream.reported())
    assert min(downstream.numbers()) >= 0
    assert all(downstream.axis_labels())
    assert len(downstream.models()) == 3


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_examples_print_what_the_page_shows(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code, shown in EXAMPLE.findall(page.read_text("utf-8")):
        exec(code, namespace)
        assert capsys.readouterr().out.split() == shown.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(("name", "item"), list(public_api.public_names()))
def test_public_objects_report_their_public_module(name, item):
    assert item.__module__ == f"erm_fast.{name}".rpartition(".")[0]
