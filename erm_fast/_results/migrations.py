"""Brings what an earlier release saved, as a dict or a pickle, to today's fields.

To remove, rename or reshape a field, add a step here. A new field with a default needs none.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

#: What this version writes. It rises by one for each release that needs a step.
FORMAT = 2

#: A record's values by their saved names, which have no leading underscore. They are decoded:
#: arrays are arrays, lists are tuples, and a result inside is already restored. A field that was
#: at its default is absent. They are not yet checked, and a step that raises finds them damaged.
Fields = dict[str, Any]
Step = Callable[[Fields], None]

_STEPS: list[tuple[int, str, Step]] = []


def step(kind: str, *, since: int) -> Callable[[Step], Step]:
    """Edits, in place, each record of that class or a subclass saved before format `since`."""

    def register(edit: Step) -> Step:
        _STEPS.append((since, kind, edit))
        _STEPS.sort(key=lambda entry: entry[0])
        return edit

    return register


def migrate(kind: type, fields: Fields, saved_format: int) -> None:
    names = {base.__name__ for base in kind.__mro__}
    for since, name, edit in _STEPS:
        if saved_format < since and name in names:
            edit(fields)


@step("Report", since=2)
def _report_did_not_pay_for_its_direction(fields: Fields) -> None:
    fields["outdated"] = True
    if fields["chose_direction"]:
        curve = fields["curve"]
        fields["curve"] = curve._as_given(vars(curve) | {"_origin": "chosen"})


@step("SRMResult", since=2)
def _give_the_winner_its_share(fields: Fields) -> None:
    levels = [certificate.delta for certificate in fields["certificates"]]
    # Under split_delta=False the levels add up to more than the result's, which stops at 1.
    whole = max(fields["certificate"].delta, sum(levels))
    fields["fit"] = fields["fit"]._with_share(levels[fields["index"]] / whole)


@step("Certificate", since=2)
def _assume_unfitted_scores(fields: Fields) -> None:
    if fields["method"] == "vacuous":
        return
    start, meet, rest = fields["assumptions"].partition("the rule will meet")
    inputs = "predictions" if "hypotheses" in rest else "scores"
    joint = "," if rest.startswith(" and ") else " and"
    fields["assumptions"] = f"{start}{meet}{joint} the {inputs} were not fitted to them{rest}"


@step("ThresholdFit", since=2)
@step("ThresholdTable", since=2)
def _drop_hints_about_the_other_direction(fields: Fields) -> None:
    fields.pop("better_direction", None)
    fields.pop("other_is_better", None)


@step("TreeFit", since=2)
def _flatten_a_tree(fields: Fields) -> None:
    """It had an entry for the root, the left and the right, whether or not they split."""
    features, cuts, scales = fields["features"], fields["cuts"], fields["scales"]
    places = fields["places"] = tuple(place for place in range(3) if len(cuts[place]))
    columns = fields["columns"] = tuple(dict.fromkeys(features))
    fields["likes"] = tuple(cuts[features.index(j)][:0] for j in columns)
    fields["scales"] = tuple(scales[features.index(j)] for j in columns)
    for name in "features", "directions", "cuts":
        fields[name] = tuple(fields[name][place] for place in places)
    masses = fields.pop("leaf_negatives"), fields.pop("leaf_positives")
    fields["masses"] = np.column_stack(masses).ravel()
    fields["predictions"] = fields.pop("flagged").astype(np.uint8)
