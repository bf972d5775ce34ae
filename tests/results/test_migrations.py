import json

import pytest

import erm_fast as ef
from erm_fast._results import migrations
from tests.helpers import reseal
from tests.saved import SAMPLES, catalogue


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


@pytest.mark.parametrize("name", ["srm", "srm_of_classes", "srm_unsplit"])
def test_an_old_winner_gets_its_share(name):
    result = ef.from_dict(saved(name))
    own = result.fit.certificate(result.certificate.delta)
    assert own.upper == pytest.approx(result.certificate.upper)
    assert str(own) == str(result.certificate)


def test_an_old_tables_entries_pay_for_the_table():
    table, entry = ef.from_dict(saved("auto_table")), ef.from_dict(saved("table_entry"))
    alone = ef.fit_threshold(catalogue.X, catalogue.NOISY, objective="youden")
    assert table[1].certificate().upper == pytest.approx(alone.certificate(0.025).upper)
    assert entry == ef.fit_threshold(catalogue.X, catalogue.NOISY)


def test_an_old_certificate_states_every_assumption():
    assert str(ef.from_dict(saved("certificate"))).endswith("the scores were not fitted to them.")
    record = ef.select_best([0, 1, None], [[0, 1, 1]], nan_policy="omit").certificate().to_dict()
    sentence = record["assumptions"].replace(", the predictions were not fitted to them", "")
    old = reseal(record | {"format": 1, "assumptions": sentence})
    assert "fitted" not in sentence
    assert ef.from_dict(old) == ef.from_dict(record)


def test_an_old_group_with_no_rule_predicts_as_it_did():
    old, new = ef.from_dict(saved("undefined_group")), catalogue.results()["undefined_group"]
    assert [table.predict([25.0], [True]).item() for table in (old, new)] == [False, True]


def test_hints_about_the_other_direction_are_dropped():
    for name, hint in (("better_direction",) * 2, ("falling_table", "other_is_better")):
        assert hint in saved(name)
        assert ef.from_dict(saved(name)) == catalogue.results()[name]
