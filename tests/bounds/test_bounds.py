import functools
import inspect
import math

import mpmath as mp
import numpy as np
import pytest

from erm_fast import bounds as b
from erm_fast.bounds import _ladder

mp.mp.dps = 50
BUDGET = math.log(20)

REFERENCE = [
    (lambda: b.binomial_upper(10, 100, 0.05), "0.163717623"),
    (lambda: b.binomial_upper(1000, 10**5, 0.05, log_size=1e4), "0.127843981"),
    (lambda: b.binomial_upper(0, 10, 0.05), "0.2588655508931"),
    (lambda: b.binomial_upper(0, 2000, 1e-20), "0.02276277904419"),
    (lambda: b.binomial_upper(10, 10, 0.05), "1.000000000000000"),
    (lambda: b.kl_upper(0.1, 1000, 0.05), "0.124808194"),
    (lambda: b.bentkus_upper(0.1, 1000, 0.05), "0.121643309"),
    (lambda: b.bernstein_upper(0.1, 1000, 0.05, variance=0.01), "0.117205390"),
    (lambda: b.threshold_epsilon(10, 0.05), "0.5334262"),
    (lambda: b.threshold_epsilon(100, 0.05), "0.1753501"),
    (lambda: b.threshold_epsilon(1000, 0.05), "0.0559286"),
    (lambda: b.threshold_epsilon(10**10, 0.05), "0.00001777"),
    (lambda: _ladder.line_offset(3, 100, BUDGET), "0.0572216"),
    (lambda: b.threshold_upper(0, 100, 0.05), "0.0773225"),
    (lambda: b.threshold_upper(10, 100, 0.05), "0.2631079"),
    (lambda: b.threshold_upper(0, 1000, 0.05), "0.00842013"),
    (lambda: b.threshold_upper(100, 1000, 0.05), "0.1437398"),
    (lambda: b.threshold_upper(300, 1000, 0.05), "0.3594056"),
    (lambda: b.fbeta_lower(400, 50, 50, 1000, 0.05), "0.824683"),
    (lambda: b.fbeta_lower(400, 80, 20, 1000, 0.05, beta=2), "0.858334"),
    (lambda: b.fbeta_lower(600, 200, 400, 200_000, 0.05), "0.550755"),
    (lambda: b.cost_upper(80, 20, 1000, 0.05, fp_cost=1, fn_cost=5), "0.3234177"),
    (lambda: b.balanced_epsilon(500, 500, 0.05), "0.0527809"),
    (lambda: b.balanced_epsilon(900, 100, 0.05), "0.0879681"),
    (lambda: b.band_epsilon(900, 0.05), "0.0492685"),
    (lambda: b.band_epsilon(100, 0.05), "0.1478054"),
    (lambda: b.stump_upper(100, 1000, 0.05, features=20), "0.1516897"),
    (lambda: b.segments_upper(100, 1000, 0.05, cuts=4), "0.1852133"),
    (lambda: b.vc_upper(100, 1000, 0.05, vc_dim=5, method="classical"), "0.2948983"),
    (lambda: b.vc_upper(100, 1000, 0.05, vc_dim=5), "0.217000000"),
]


@pytest.mark.parametrize(("compute", "expected"), REFERENCE, ids=[row[1] for row in REFERENCE])
def test_reference_values_to_their_last_digit(compute, expected):
    assert compute() == pytest.approx(float(expected), abs=10.0 ** (2 - len(expected)), rel=0)


def test_reference_sizes():
    assert b.hoeffding_sample_size(0.05, 0.05, size=1000) == 2120
    assert b.box_sample_size(0.05, 0.05, dim=[1, 2, 10]).tolist() == [93, 153, 554]
    assert b.allowed_errors([58, 59, 93, 1000, 10_000], 0.05, 0.05).tolist() == [-1, 0, 1, 38, 463]


binomial = functools.cache(mp.binomial)


def pmf(k, n, p):
    return binomial(n, k) * mp.mpf(p) ** k * (1 - mp.mpf(p)) ** (n - k)


@pytest.mark.parametrize("n", [1, 7, 90, 1000, 10**6, 10**9, 10**10])
@pytest.mark.parametrize("errors", [0, 1, 5, 38, 48, 200])
@pytest.mark.parametrize(("delta", "log_size"), [(0.5, 0), (0.05, 3), (1e-300, 0), (0.05, 1e6)])
def test_binomial_and_kl_limits_are_safe_and_tight(n, errors, delta, log_size):
    errors = min(errors, n - 1)
    level, rate = mp.log(delta) - log_size, mp.mpf(errors / n)

    def log_tail(u):
        return mp.log(sum(pmf(k, n, u) for k in range(errors + 1)))

    def log_chernoff(u):
        ones = rate * mp.log(rate / u) if errors else 0
        return -n * (ones + (1 - rate) * mp.log((1 - rate) / (1 - mp.mpf(u))))

    exact = b.binomial_upper(errors, n, delta, log_size=log_size)
    loose = b.kl_upper(errors / n, n, delta, log_size=log_size)
    for limit, tail in ((exact, log_tail), (loose, log_chernoff)):
        assert limit == 1 or tail(limit) <= level
        assert tail(limit * (1 - 1e-5)) > level
    assert exact <= b.bentkus_upper(errors / n, n, delta, log_size=log_size) * (1 + 1e-12)


def test_the_binomial_limit_with_many_errors():
    n, errors = 10**10, 10**9
    z = (b.binomial_upper(errors, n, 0.05) - 0.1) / math.sqrt(0.09 / n)
    assert z == pytest.approx(1.644854, abs=1e-4)


def test_hoeffding_forms_agree_with_mpmath_and_each_other():
    options = {"size": 2**2000, "loss_range": (-1, 3)}
    width = b.hoeffding_epsilon(10**6, 1e-300, **options)
    assert width == pytest.approx(4 * mp.sqrt(mp.log(mp.mpf(2) ** 2001 / 1e-300) / 2e6), rel=1e-14)
    assert b.hoeffding_tail(10**6, width, **options) == pytest.approx(1e-300, rel=1e-10, abs=0)
    assert b.hoeffding_sample_size(width * (1 + 1e-9), 1e-300, **options) == 10**6
    assert b.hoeffding_epsilon(10**6, 1e-300, size=[1, 2**2000])[1] == width / 4
    assert b.hoeffding_tail(1, 0.1, log_size=1e6) == 1


def exact_line_tail(x, slope, n):
    terms = ((j, mp.mpf(x) + mp.mpf(slope) * j / n) for j in range(n))
    return sum((x / p) ** 2 * pmf(j, n, p) * (1 + (n * p - j) / (1 - p)) for j, p in terms if p < 1)


@pytest.mark.parametrize(("n", "slack"), [(2, 1e-6), (50, 1e-6), (6000, 0.01)])
@pytest.mark.parametrize("slope", [1, 1.07, 3])
@pytest.mark.parametrize("delta", [0.05, 1e-30])
def test_line_offsets_are_never_rounded_down(n, slack, slope, delta):
    x = _ladder.line_offset(slope, n, -math.log(delta))
    assert 2 * exact_line_tail(x, slope, n) <= delta
    assert 2 * exact_line_tail(x * (1 - slack), slope, n) > delta


def test_the_line_bound_lies_just_above_kuipers_quantiles():
    kuiper = np.array([0.7, 0.5139179, 0.1712234, 0.0549145])
    ratios = b.threshold_epsilon([5, 10, 100, 1000], 0.05) / kuiper
    assert ((ratios > 1) & (ratios < 1.06)).all()


def test_brackets_beat_compression_at_midpoints():
    compression = b.binomial_upper(100, 992, 0.05, size=2 * math.comb(1000, 8))
    assert b.segments_upper(100, 1000, 0.05, cuts=4) < compression


@pytest.mark.parametrize(
    ("n", "v"), [(1, 0), (10, 10), (10, 30), (3000, 40), (3000, 1400), (10**10, 5)]
)
def test_growth_function(n, v):
    expected = math.log(sum(math.comb(n, i) for i in range(v + 1)))
    assert b.log_growth(n, vc_dim=v) == pytest.approx(expected, rel=1e-12, abs=1e-15)


@pytest.mark.parametrize(("errors", "n", "v"), [(0, 30, 1), (7, 60, 2), (19, 20, 1), (0, 1, 1)])
def test_hypergeometric_inversion_matches_exact_integers(errors, n, v):
    growth, total = sum(math.comb(5 * n, i) for i in range(v + 1)), 5 * n

    def is_rare(a):
        ways = sum(math.comb(a, k) * math.comb(total - a, n - k) for k in range(errors + 1))
        return ways * 80 * growth <= math.comb(total, n)

    marked = next(a for a in range(total + 1) if is_rare(a))
    assert b.vc_upper(errors, n, 0.05, vc_dim=v) == max(1, marked - 1 - errors) / (4 * n)


UPPER_LIMITS = [
    b.binomial_upper,
    b.threshold_upper,
    lambda e, n, delta: b.binomial_upper(e, n, delta, log_size=1e6),
    lambda e, n, delta: b.bentkus_upper(e / n, n, delta, log_size=1e6),
    lambda e, n, delta: b.segments_upper(e, n, delta, cuts=32),
    lambda e, n, delta: b.vc_upper(e, n, delta, vc_dim=3),
    lambda e, n, delta: b.cost_upper(e, 0, n, delta, fp_cost=1, fn_cost=0.5),
]


@pytest.mark.parametrize("upper", UPPER_LIMITS)
@pytest.mark.parametrize("n", [1, 2, 3, 4097, 10**7, 10**10])
def test_limits_are_ordered_at_the_extremes(upper, n):
    errors = np.unique([0, 1, n // 2, n - 1, n])[:, None]
    limits = upper(errors, n, np.array([0.999, 0.05, 1e-300]))
    assert ((limits > 0) & (limits <= 1)).all()
    assert (limits[:, 1:] >= errors / n).all()
    assert (np.diff(limits, axis=0) >= 0).all()
    assert (np.diff(limits, axis=1) >= 0).all()


def test_planned_sizes_are_the_least_that_suffice():
    n = b.pac_sample_size(0.02, 0.01, size=50)
    assert b.binomial_upper(0, n, 0.01, size=50) <= 0.02 < b.binomial_upper(0, n - 1, 0.01, size=50)
    n = b.kl_sample_size(0.1, 0.15, 0.05)
    assert b.kl_upper(0.1, n, 0.05) <= 0.15 < b.kl_upper(0.1, n - 1, 0.05)
    n = b.pac_sample_size(0.1, 0.05, vc_dim=3)
    assert b.vc_upper(0, n, 0.05, vc_dim=3) <= 0.1 < b.vc_upper(0, n - 1, 0.05, vc_dim=3)
    for options in ({"size": 99, "loss_range": (0, 2)}, {"vc_dim": 4}):
        n = b.agnostic_sample_size(0.1, 0.05, **options)
        assert b.excess_risk(n, 0.05, **options) <= 0.1 < b.excess_risk(n - 1, 0.05, **options)


def test_occam_and_lower_limits():
    assert b.occam_upper(3, 50, 0.05, prior=1 / 8) == pytest.approx(
        b.binomial_upper(3, 50, 0.05, size=8)
    )
    assert b.binomial_lower([0, 10], 10, 0.05) == pytest.approx([0, 0.05**0.1])
    assert b.bentkus_upper(0.07, 100, 0.05) == b.binomial_upper(7, 100, 0.05, log_size=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: b.binomial_upper(11, 10, 0.05), "cannot exceed n"),
        (lambda: b.binomial_upper(0.5, 10, 0.05), "errors must be a whole"),
        (lambda: b.threshold_upper(0, 0, 0.05), "n must be a whole"),
        (lambda: b.hoeffding_epsilon(10, [0.5, 1]), "delta must"),
        (lambda: b.hoeffding_epsilon(10, "0.1"), "delta must"),
        (lambda: b.hoeffding_epsilon(10, 0.1, size=2, log_size=1), "not both"),
        (lambda: b.hoeffding_epsilon(10, 0.1, size=0), "size must"),
        (lambda: b.hoeffding_epsilon(10, 0.1, loss_range=(1, 1)), "low < high"),
        (lambda: b.kl_upper(1.5, 10, 0.1), "risk must"),
        (lambda: b.bernstein_upper(0.5, 1, 0.1, variance=0), "from 2"),
        (lambda: b.excess_risk(10, 0.1, size=2, vc_dim=1), "only one"),
        (lambda: b.hoeffding_sample_size(1e-200, 0.1), "too large"),
    ],
)
def test_bad_numbers_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("errors", "n", "delta"),
    [(1411934, 83297870, 0.4), (145525419, 966239746, 0.4), (552113173, 6033611639, 1e-6)],
)
def test_limits_with_many_errors_are_not_rounded_inwards(errors, n, delta):
    upper = b.binomial_upper(errors, n, delta)
    counts = np.arange(errors, errors - 400_000, -1)
    later_terms = np.cumprod(counts / (n - counts + 1) * (1 - upper) / upper).sum()
    assert delta * (1 - 1e-4) < pmf(errors, n, upper) * (1 + later_terms) <= delta


@pytest.mark.parametrize("name", b.__all__)
def test_the_least_delta_works(name):
    known = {"n": 10**5, "errors": 100, "risk": 0.1, "upper": 0.2, "epsilon": 0.1, "rate": 0.1}
    known |= {"prior": 0.5, "variance": 0.01, "delta": 5e-324, "losses": [0.1, 0.3]}
    known |= dict.fromkeys(["negatives", "positives", "class_size", "tp"], 10**4)
    function = getattr(b, name)
    needed = [k for k, p in inspect.signature(function).parameters.items() if p.default is p.empty]
    assert 0 <= function(**{k: known.get(k, 3) for k in needed}) < math.inf
