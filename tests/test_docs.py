"""The public interface is pinned and documented, and the manual's code runs as shown."""

import inspect
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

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
    x, y = downstream.x, downstream.y
    fits = downstream.learners()
    risks = {type(fit): fit.empirical_risk for fit in fits}
    errors_at_zero = np.sum((x >= 0) != (y == 1))
    # The Gaussians are best split once, and a box on (x, -x) is an interval.
    best_cut = min(np.mean((x >= t) != (y == 1)) for t in x)
    assert risks[ef.SegmentFit] == risks[ef.BoxFit] == best_cut > risks[ef.TreeFit]
    assert risks[ef.GridFit] == errors_at_zero / len(x)
    assert risks[ef.MemorizerFit] == risks[ef.SelectionFit] == 0

    uppers = {type(fit): downstream.upper_limit(fit) for fit in fits}
    assert uppers[ef.MemorizerFit] == uppers[ef.LinearFit] == uppers[ef.BinFit] == 1
    # With the same training errors, a richer class pays more.
    assert best_cut < downstream.upper_limit(fits[0]) < uppers[ef.SegmentFit] < uppers[ef.BoxFit]
    one_rule = ef.select_best(y, [y])
    assert downstream.upper_limit(one_rule) == pytest.approx(1 - 0.1 ** (1 / len(x)))

    cutoff, youden, ppv, auc_difference, _ = downstream.reported()
    assert 0 in cutoff  # the truly best cut-off
    positive, flagged = y == 1, x >= ef.report(x, y, repeats=0).curve.cutoff_set().lower
    assert youden.estimate == pytest.approx(flagged[positive].mean() - flagged[~positive].mean())
    assert ppv.estimate == pytest.approx(positive[flagged].mean())
    assert auc_difference.estimate == pytest.approx(roc_auc_score(y, x) - roc_auc_score(y, x**2))

    numbers = downstream.numbers()
    logistic = (np.log(2) + np.log1p(np.exp(-1))) / 2
    assert numbers[:8] == pytest.approx([0, 0.5, 0, 0, logistic, 0, 0, 0])
    assert numbers[9] == errors_at_zero
    assert pytest.approx(np.sqrt(np.log(2 / 0.05) / 200)) in numbers  # Hoeffding's epsilon

    assert downstream.axis_labels() == [
        "threshold",
        "false-positive rate",
        "x",
        "class, simplest first",
        "sample size n",
        "margin y·h",
        "event rate",
    ]
    predictions, _, is_uncertified = downstream.models()
    assert np.mean(predictions != y) == best_cut
    assert not is_uncertified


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
