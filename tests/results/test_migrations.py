import json

import pytest

import erm_fast as ef
from erm_fast._results import migrations
from tests.helpers import reseal
from tests.saved import SAMPLES


def saved(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


@pytest.fixture
def step(monkeypatch):
    monkeypatch.setattr(migrations, "_STEPS", list(migrations._STEPS))
    return migrations.step


def test_an_old_record_is_saved_again_in_todays_format():
    record = saved("table_of_groups")
    again = ef.from_dict(record).to_dict()
    assert (record["format"], record["pooled"]["record"]["format"]) == (1, 1)
    assert again["format"] == again["pooled"]["record"]["format"] == migrations.FORMAT
    assert record == saved("table_of_groups")


def test_a_step_reaches_subclasses_and_inner_records_of_older_formats_only(step):
    seen = []
    step("ThresholdFit", since=2)(lambda fields: seen.append(fields["labels"].tolist()))
    opened = [ef.from_dict(saved(name)) for name in ("stump", "table_of_groups", "box")]
    assert seen == [["well", "ill"]] * 2
    assert [ef.from_dict(result.to_dict()) for result in opened] == opened
    assert len(seen) == 2


def test_steps_run_in_the_order_of_their_formats(step):
    step("Interval", since=3)(lambda fields: fields.update(upper=fields.pop("top")))
    step("Interval", since=2)(lambda fields: fields.update(top=fields.pop("high")))
    record = saved("interval")
    record["high"] = record.pop("upper")
    assert ef.from_dict(reseal(record)).upper == 1


def test_what_a_step_leaves_is_checked(step):
    step("Interval", since=2)(lambda fields: fields.update(lower=2.0))
    with pytest.raises(ValueError, match="damaged: its limits are out of order"):
        ef.from_dict(saved("interval"))


def test_parts_of_different_formats_are_refused():
    record = saved("table_of_groups")
    record["pooled"]["record"]["format"] = migrations.FORMAT + 1
    with pytest.raises(ValueError, match="differ in format"):
        ef.from_dict(reseal(record))
