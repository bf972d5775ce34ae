"""Remembers which label is a fit's event, and finds it among the labels of other rows."""

from typing import Any

from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.target import classify, list_labels, standard_pair
from erm_fast._utils.types import ORDERED, Array
from erm_fast._values.exact import show


def named_pair(pair: Array) -> Array | None:
    """A copy of (negative, positive), unless they are labels that need no `pos_label`."""
    if standard_pair(pair) is not None and pair[-1] == 1:
        return None
    return pair.astype(pair.dtype if pair.dtype.kind in ORDERED else object)


def match_event(found: Array, known: Array, pos_label: Any) -> Any:
    """The `pos_label` for the labels `found`, given the fit's `named_pair`."""
    require_same_spelling(found, "y", known, "the fitted sample")
    is_event, is_stranger = classify(found, known)
    if (is_event.any() and len(known) == 1) or not is_stranger.any():
        if pos_label is not None and pos_label != known[-1]:
            raise ValueError(
                f"pos_label={pos_label!r}, but the fitted rates are those of {show(known[-1])}. "
                "Leave pos_label out, or fit again with it."
            )
        return known[-1]
    if pos_label is None and standard_pair(found) is None:
        raise ValueError(
            f"y holds {list_labels(found)}, but the fitted sample held {list_labels(known)}. "
            "Give y those labels, or say which of its own is the event with pos_label=."
        )
    return pos_label
