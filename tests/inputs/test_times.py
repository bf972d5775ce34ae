"""Zoned and naive times are never compared, and no time wraps round."""

import datetime
import json
from functools import partial

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import through_json
from tests.saved import SAMPLES

pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))

NAIVE = pd.Series(pd.date_range("2024-01-01 07:00", periods=4, freq="h", unit="s"))
ZONED, Y = NAIVE.dt.tz_localize("America/New_York"), [0, 0, 1, 1]

FORMS = {
    "series": lambda times: times,
    "index": pd.DatetimeIndex,
    "list": list,
    "datetimes": lambda times: [time.to_pydatetime() for time in times],
    "objects": lambda times: times.astype(object),
    "categorical": lambda times: times.astype("category"),
    "ordered": lambda times: pd.Categorical(times, ordered=True),
    "polars": lambda times: pl.Series(times.dt.as_unit("ms")),
    "arrow": pa.array,
    "dictionary": lambda times: pa.array(times).dictionary_encode(),
    "rows": lambda times: [[time] for time in times],
}
LEARNERS = {
    "threshold": ef.fit_threshold,
    "stump": lambda x, y: ef.fit_stump(x.to_frame(), y),
    "grid": lambda x, y: ef.fit_grid(x, y, x),
    "recall": partial(ef.control_threshold, min_recall=1, delta=None),
    "segments": partial(ef.fit_segments, max_cuts=1),
    "box": ef.fit_box,
    "memorizer": ef.fit_memorizer,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(("own", "other"), [(ZONED, NAIVE), (NAIVE, ZONED)])
def test_every_container_keeps_its_zone(form, own, other):
    fit = ef.fit_threshold(form(own), Y)
    assert fit.predict(own).tolist() == fit.predict(form(own)).tolist() == Y
    assert ("America/New_York" in repr(fit)) == (own is ZONED)
    with pytest.raises(TypeError, match="time zone America/New_York"):
        fit.predict(form(other))
    with pytest.raises(TypeError, match=r"thresholds holds.*time zone"):
        ef.count_threshold_errors(own, Y, form(other))


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_every_learner_remembers_the_zone(learner):
    zoned, naive = (ef.from_dict(through_json(learner(x, Y).to_dict())) for x in (ZONED, NAIVE))
    assert zoned.predict(ZONED.dt.tz_convert("Asia/Tokyo")).tolist() == Y
    assert naive.predict(NAIVE.to_numpy()).tolist() == Y
    for fit, x in (zoned, NAIVE), (zoned, NAIVE.to_numpy()), (naive, ZONED):
        with pytest.raises(TypeError, match="naive"):
            fit.predict(x)
    if learner is not ef.fit_memorizer:
        assert "2024-01-01T09:00:00-05:00 (America/New_York)" in repr(zoned)


@pytest.mark.parametrize(
    ("zone", "printed"),
    [
        ("UTC", "14:00:00.000000001+00:00 (UTC),"),
        ("+05:30", "19:30:00.000000001+05:30,"),
        ("Europe/Oslo", "15:00:00.000000001+01:00 (Europe/Oslo),"),
    ],
)
def test_a_threshold_prints_its_zone_and_stays_in_utc(zone, printed):
    fit = ef.fit_threshold(ZONED.dt.tz_convert(zone) + pd.Timedelta(1, "ns"), Y)
    assert f"x >= 2024-01-01T{printed}" in repr(fit)
    assert fit.threshold == np.datetime64("2024-01-01T14:00:00.000000001")


def test_mixed_zones_print_in_utc():
    times = [ZONED[0], ZONED[2].tz_convert("Asia/Tokyo")]
    assert "2024-01-01T14:00:00+00:00 (UTC)" in repr(ef.fit_threshold(times, [0, 1]))


def test_a_zone_that_this_machine_lacks_prints_in_utc():
    fit = ef.fit_threshold(pa.array([0, 60], pa.timestamp("s", "Mars/Olympus")), [0, 1])
    assert "1970-01-01T00:01:00+00:00 (UTC)" in repr(fit)


def test_a_zoned_fits_own_thresholds_need_their_zone_back():
    curve = ef.threshold_curve(ZONED, Y)
    for thresholds in curve.thresholds, list(curve.thresholds):
        with pytest.raises(TypeError, match=r"naive times.*are in UTC"):
            ef.count_threshold_errors(ZONED, Y, thresholds)
    zoned = pd.to_datetime(curve.thresholds, utc=True)
    assert ef.count_threshold_errors(ZONED, Y, zoned).tolist() == [1, 0, 1, 2]


@pytest.mark.parametrize("name", ["datetime", "segments"])
def test_a_fit_that_recorded_no_zone_takes_both(name):
    fit = ef.from_dict(json.loads((SAMPLES / f"{name}.json").read_text()))
    assert fit.predict(ZONED).tolist() == fit.predict(NAIVE).tolist() == ["ill"] * 4


@pytest.mark.parametrize(
    "extreme",
    [datetime.timedelta.max, datetime.timedelta.min, datetime.timedelta(microseconds=-(2**63))],
)
def test_durations_beyond_64_bits_are_refused(extreme):
    days = [datetime.timedelta(1), datetime.timedelta(2)]
    for call in (
        lambda: ef.fit_threshold([days[0], extreme], [0, 1]),
        lambda: ef.fit_threshold(days, [0, 1]).predict(np.array([extreme])),
        lambda: ef.fit_grid(days, [0, 1], [extreme]),
    ):
        with pytest.raises(ValueError, match="too long for 64 bits"):
            call()


def test_the_ends_of_the_calendar_are_exact():
    west = datetime.timezone(datetime.timedelta(hours=-5))
    times = [end.replace(tzinfo=west) for end in (datetime.datetime.min, datetime.datetime.max)]
    fit = ef.fit_threshold(times, [0, 1])
    assert fit.threshold == np.datetime64("10000-01-01T04:59:59.999999")
    assert "10000-01-01T04:59:59.999999+00:00" in repr(fit)


@pytest.mark.parametrize(
    "times",
    [
        [datetime.datetime.max, np.datetime64(1, "ns")],
        [np.timedelta64(1, "Y"), np.timedelta64(1, "D")],
    ],
)
def test_times_with_no_common_unit_are_refused(times):
    with pytest.raises(ValueError, match="no single unit"):
        ef.fit_threshold(times, [1, 0])
