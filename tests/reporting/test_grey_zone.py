import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import two_gaussians, words


@pytest.mark.parametrize("delta", [0.1, None])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("separation", "crossed"), [(1, False), (4, True), (20, True)])
def test_the_zones_meet_both_targets(separation, crossed, sign, delta):
    x, y = two_gaussians(500, separation)
    options = {"direction": ">=" if sign > 0 else "<=", "delta": delta}
    found = ef.grey_zone(sign * x, y, min_sensitivity=0.9, min_specificity=0.8, **options)
    zones, options["delta"] = found.zones(sign * x), delta and delta / 2
    assert found.rule_out == ef.control_threshold(sign * x, y, min_recall=0.9, **options)
    assert found.rule_in == ef.control_threshold(sign * x, y, max_fpr=0.2, **options)
    assert found.positives.tolist() == np.bincount(zones[y] + 1, minlength=3).tolist()
    assert found.counts.tolist() == np.bincount(zones + 1, minlength=3).tolist()
    assert np.mean(zones[y] == -1) <= 0.1
    assert np.mean(zones[~y] == 1) <= 0.2
    assert found.crossed == crossed == (0 not in zones) == ("the cuts cross" in str(found))


def test_a_target_is_read_as_it_was_written():
    x, y = range(20), [0] * 8 + [1, 0, 1, 0] + [1] * 8
    assert ef.grey_zone(x, y, min_sensitivity=1, min_specificity=0.9, delta=None).rule_in.fp == 1


def test_the_sentence_names_its_class_and_assumptions_and_rounds_up():
    x, y = range(200), np.repeat(["well", "ill"], 100)
    zones = ef.grey_zone(x, y, min_sensitivity=2 / 3, min_specificity=0.9, pos_label="ill")
    text = words(zones)
    assert "at most 0.333334 of positives are ruled out, and at most 0.1 of negatives" in text
    assert "(the positive class is 'ill'), if the 200 rows" in text
    assert text.endswith("the scores were not fitted to them.")


def test_refusals():
    with pytest.raises(ef.NotCertifiable, match=r"min_sensitivity=0.9, with half.* 36 positives"):
        ef.grey_zone([1, 2], [0, 1], min_sensitivity=0.9, min_specificity=0.9)
    with pytest.raises(ValueError, match="min_specificity must lie"):
        ef.grey_zone([1, 2], [0, 1], min_sensitivity=0.9, min_specificity=90)
