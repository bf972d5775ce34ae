"""A cut-off prints as it can be published."""

import re
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._reporting.decimals import range_text, short_cut
from tests.helpers import two_gaussians


def rule_of(values, labels=(0, 1), **options):
    return repr(ef.report(values, labels, repeats=0, **options))[len("Report(x ") : -len(", n=2)")]


@pytest.mark.parametrize(
    ("values", "options", "rule"),
    [
        ([58.15195071868583, 58.17111567419576], {}, ">= 58.16"),
        ([58.17111567419576, 57.9], {}, "<= 57.9"),
        ([58.2, 58.17111567419576], {}, "<= 58.19"),
        ([0.2, 0.1 + 0.2], {}, ">= 0.3"),
        ([0.19, 0.22], {"midpoint": True}, ">= 0.205"),
        ([0.1, 0.2], {"midpoint": True}, ">= 0.15"),
        ([1 / 3, 2 / 3], {"midpoint": True}, ">= 0.5"),
        ([1.0, 1.23456], {}, ">= 1.23456"),
        ([-1 / 3, 1 / 3], {}, ">= 0.0"),
        ([1230000, 1234567], {}, ">= 1232000"),
        ([2**60, 2**60 + 1], {}, f">= {2**60 + 1}"),
        ([1.0, np.nextafter(1, 2)], {}, ">= 1.0000000000000002"),
        ([-np.inf, np.pi], {}, ">= 3.1414"),
        ([np.pi, np.inf], {}, ">= inf"),
        (np.float32([0.19, 0.22]), {}, ">= 0.22"),
        ([1e-300 / 3, 2e-300 / 3], {}, ">= 5e-301"),
    ],
)
def test_reference_values(values, options, rule):
    assert rule_of(values, **options) == rule


@given(st.sampled_from([16, 32, 64]), st.data())
def test_any_short_cut_is_the_same_cut(width, data):
    values = st.floats(allow_nan=False, width=width)
    observed, neighbor = np.array(data.draw(st.tuples(values, values)), f"f{width // 8}")
    assume(observed != neighbor)
    cut = short_cut(observed, neighbor, None)
    assert cut.dtype == observed.dtype
    assert neighbor < cut <= observed or observed <= cut < neighbor


@given(st.integers(10**6, 10**7), st.integers(-3000, 3000).filter(bool))
def test_no_shorter_decimal_makes_that_cut(observed, gap):
    assume(observed % 10)
    cuts = range(observed, observed + gap, 1 if gap > 0 else -1)
    least = min(len(str(cut).rstrip("0")) for cut in cuts)
    found = short_cut(np.float64(observed / 10**4), np.float64((observed + gap) / 10**4), None)
    assert len(Decimal(str(found)).normalize().as_tuple().digits) == least


def test_the_printed_rule_gives_the_printed_counts():
    x, y = two_gaussians(300)
    report = ef.report(x, y)
    cut = float(re.search(r"when x >= (\S+)", str(report))[1])
    assert cut == report.fit.threshold == report.to_frame()["estimate"][0]
    assert (np.sum((x >= cut) & y), np.sum((x >= cut) & ~y)) == (report.fit.tp, report.fit.fp)
    assert not re.search(r"\.\d{8}", str(report))


def test_tied_cuts_are_short_too():
    text = str(ef.report(np.arange(1, 8) / 7, [1, 0, 1, 0, 1, 0, 1], objective="error"))
    assert "at 1.0, 0.6, 0.4, 0.14285 (for >=) and at 0.2, 0.5, 0.8 (for <=)" in " ".join(
        text.split()
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_midpoint_lies_within_its_own_intervals(sign):
    report = ef.report(sign * np.arange(100.0), np.arange(100) >= 60, midpoint=True)
    for row in report.to_frame().iloc[:2].itertuples():
        assert row.lower < row.estimate == sign * 59.5 < row.upper


def test_ranges_that_no_value_separates_print_as_one():
    joined = 0
    for seed in range(40):
        x, y = np.arange(300), np.random.default_rng(seed).random(300) < np.linspace(0, 1, 300)
        cutoffs = ef.threshold_curve(x, y).cutoff_set()
        ends = np.ravel(cutoffs._shown_ranges())
        assert (ends[2::2] - ends[1:-1:2] > 1).all()
        assert [ends[0::2].searchsorted(v, "right") > ends[1::2].searchsorted(v) for v in x] == [
            v in cutoffs for v in x
        ]
        assert len(ends) > 6 or repr(cutoffs).count(" to ") == len(ends) // 2
        joined += len(ends) < 2 * len(cutoffs.ranges)
    assert joined


def test_a_ranges_ends_are_rounded_outwards():
    assert range_text(*np.array([1234.56789, 2345.67891]), None) == "1234.56 to 2345.68"
    assert range_text(*np.array([1e6 + 1 / 3, 1e6 + 2 / 3]), None) == "1000000.333 to 1000000.667"
    assert range_text(None, np.float32(0.22), None) == "up to 0.22"
