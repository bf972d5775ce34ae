import io
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import simulate
from erm_fast.simulate import _experiment


def example(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))["main"]()


def test_the_memorizer_fails():
    found = example("memorizer_fails")
    assert (found.training_risk == 0).all()
    assert found.true_risk == pytest.approx(0.8)
    assert found.bayes_risk == pytest.approx(0.2)


def test_rectangles_are_learnable_and_subsets_are_not():
    failures = example("rectangles_are_learnable")
    assert 0 < failures["rectangles"] <= 0.05
    assert failures["all subsets"] == failures["tightest, with noise"] == 1
    assert failures["fewest errors, with noise"] == 0


LINE = [
    ef.fit_threshold,
    partial(ef.fit_segments, max_cuts=5),
    ef.fit_box,
    partial(ef.fit_linear, loss="hinge"),
    ef.fit_memorizer,
]
ON_A_LINE = [
    simulate.Steps([0.1, 0.7, 0.4], [0.3, 0.55]),
    simulate.Steps([0.1, 0.7, 0.4], [0.3, 0.55], levels=7),
    simulate.Ramp(0.9, 0.2),
    simulate.TwoGaussians(1.5, 0.3),
]
CUBE = simulate.NoisyBox([0.1, 0.2, 0], [0.9, 0.7, 1], 0.02)


@pytest.mark.parametrize(
    ("truth", "learner"),
    [
        *((t, f) for t in ON_A_LINE for f in LINE),
        (CUBE, partial(ef.fit_box, tightest=True)),
        (CUBE, partial(ef.fit_box, max_columns=2)),
        (CUBE, ef.fit_memorizer),
    ],
)
def test_closed_forms_match_a_fresh_sample(truth, learner):
    fit = learner(*truth.sample(60, 1))
    x, y = truth.sample(200_000, 2)
    assert truth.risk(fit) == pytest.approx(np.mean(fit.predict(x) != y), abs=0.004)
    assert truth.risk(fit) >= truth.bayes_risk - 1e-12


@pytest.mark.parametrize("truth", ON_A_LINE)
def test_bayes_risk_is_approached(truth):
    fit = ef.fit_segments(*truth.sample(200_000), max_cuts=2)
    assert truth.risk(fit) == pytest.approx(truth.bayes_risk, abs=0.002)


def test_the_regression_risk_matches_a_fresh_sample():
    truth = simulate.OutlierLine()
    fit = ef.fit_linear(*truth.sample(30), loss="squared")
    x, y = truth.sample(10**6, 1)
    assert truth.risk(fit) == pytest.approx(abs(fit.predict(x) - y).mean(), rel=0.01)
    with pytest.raises(TypeError, match="no closed form"):
        truth.risk(ef.fit_threshold([1], [1]))


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_on_a_terminal_only(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(_experiment, "_QUIET", 0)
    simulate.run(simulate.Ramp(), ef.fit_threshold, [10], repeats=2)
    assert ("0/2" in stream.getvalue()) == terminal


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: simulate.Steps([0.5, 0.5]), ValueError, "one more entry than cuts"),
        (lambda: simulate.Steps([1.5]), ValueError, "rates must lie from 0 to 1"),
        (lambda: simulate.NoisyBox([0.5], [0.4]), ValueError, "with low <= high"),
        (lambda: simulate.TwoGaussians(prevalence=0), ValueError, "prevalence must lie strictly"),
        (lambda: simulate.run(simulate.Ramp(), ef.fit_threshold, []), ValueError, "sizes is empty"),
        (lambda: simulate.run(simulate.Ramp(), max, [1]), TypeError, "learner must return a fit"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
