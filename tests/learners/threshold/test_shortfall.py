"""Every number of rows in a refusal is true."""

import re

import numpy as np
import pytest

import erm_fast as ef

pytestmark = pytest.mark.unchecked_results


def refusal(call, *args, **options):
    with pytest.raises(ef.NotCertifiable) as caught:
        call(*args, **options)
    return str(caught.value)


def figure(lead, text):
    return int(re.search(rf"{lead} ([\d,]+)", text)[1].replace(",", ""))


def test_one_row_short_asks_for_one_more():
    assert ef.control_risk(np.arange(74), np.zeros(74), max_risk=0.05).coverage == 1
    text = refusal(ef.control_risk, np.arange(71), np.zeros(71), max_risk=0.05)
    assert figure("at least", text) == figure("about", text) == 72
    text = refusal(ef.control_risk, np.arange(143), np.arange(143) == 142, max_risk=0.05)
    assert figure("about", text) == 144


# At a rate of 0.5 and a delta of 0.125 or 0.25, a tail equals its level.
@pytest.mark.parametrize("rate", [0.003, 0.1, 0.5, 0.75])
@pytest.mark.parametrize("delta", [1e-9, 0.05, 0.125, 0.25])
@pytest.mark.parametrize("tied", [False, True])
def test_the_least_number_of_flawless_rows_is_enough_and_one_fewer_is_not(rate, delta, tied):
    def risk(x, **options):
        return ef.control_risk(x, x * 0, max_risk=rate, delta=delta, **options)

    def threshold(x, label, **target):
        return ef.control_threshold(x, np.full(len(x), label), delta=delta, **target)

    calls = [
        risk,
        lambda x: risk(x, loss_range=(0, 1)),
        lambda x: risk(x, candidates=[-1, -1, -2]),
        lambda x: risk(x, candidates=[-1, -2], loss_range=(0, 1)),
        lambda x: threshold(x, 1, min_precision=1 - rate),
        lambda x: threshold(x, 1, min_recall=1 - rate),
        lambda x: threshold(x, 0, max_fpr=rate),
        lambda x: threshold(x, 0, max_flag_rate=rate),
    ]
    for call in calls:
        try:
            call(np.zeros(1))
        except ef.NotCertifiable as reason:
            least = figure("at least", str(reason))
            x = np.arange(least) * (not tied)
            assert call(x).n == least
            assert figure("at least", refusal(call, x[1:])) == least


def test_a_grey_zone_asks_for_the_rows_that_each_class_needs():
    def zones(positives, negatives):
        y = np.repeat([0, 1], [negatives, positives])
        return ef.grey_zone(y, y, min_sensitivity=0.9, min_specificity=0.95)

    assert re.match("min_sensitivity=0.9.* 36 positives", refusal(zones, 35, 72))
    assert re.match("min_specificity=0.95.* 72 negatives", refusal(zones, 36, 71))
    assert zones(36, 72).counts.tolist() == [72, 0, 36]


@pytest.mark.parametrize("loss_range", [None, (-1, 3)])
@pytest.mark.parametrize("mean", [0.02, 0.05, 0.08])
def test_a_larger_sample_with_the_same_rates_passes_at_the_size_given(mean, loss_range):
    low, high = loss_range or (0, 1)

    def control(n):
        losses = np.full(n, low + mean * 4) if loss_range else np.arange(n) < round(mean * n)
        limit = low + 0.09 * (high - low)
        return ef.control_risk(np.zeros(n), losses, max_risk=limit, loss_range=loss_range)

    n = 50 if mean == 0.02 else 100 if mean == 0.05 else 500
    size = figure("about", refusal(control, n))
    assert control(size).n_accepted == size
    assert figure("about", refusal(control, size - 1)) <= 1.05 * size


def test_a_sample_with_no_positives_is_not_told_to_lower_its_target_to_zero():
    text = refusal(ef.control_threshold, [1, 2], [0, 0], min_precision=0.9, delta=None)
    assert text.endswith("is 0 (0 of 2 flagged). Use a better score.")
