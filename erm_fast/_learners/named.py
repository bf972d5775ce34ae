"""Pairs values that have names, such as a prior's masses, with the things that they name."""

from collections.abc import Mapping

from erm_fast._inputs.adapters.dispatch import row_labels
from erm_fast._inputs.column import Name, as_masked, as_names
from erm_fast._inputs.reading import as_given, read_column
from erm_fast._utils.types import Data


def names_of(data: Data) -> tuple[Name, ...] | None:
    """The keys of a mapping, or the index of a pandas object."""
    if isinstance(data, Mapping):
        return as_names(data)
    return None if (labels := row_labels(data)) is None else as_names(labels)


def in_order(data: Data, name: str, wanted: tuple[Name, ...], owners: str) -> Data:
    """The values of `data` in the order of `wanted`. Data with no names comes back as it is."""
    if (given := names_of(data)) is None:
        return data
    is_mapping, places = isinstance(data, Mapping), {key: i for i, key in enumerate(given)}
    if len(given) == len(wanted) == len(places) and places.keys() == set(wanted):
        order = [places[key] for key in wanted]
        if not is_mapping:
            return as_masked(read_column(data, name, as_given))[order]
        values = list(data.values())
        return [values[i] for i in order]
    # The index that pandas gives by default names nothing.
    if not is_mapping and given == tuple(range(len(given))) and places.keys().isdisjoint(wanted):
        return data
    raise ValueError(
        f"{name} is labelled {_listed(given)}, but the {owners} are {_listed(wanted)}. Give each "
        "of them one value, under its own name, or pass a list to pair them by position."
    )


def _listed(names: tuple[Name, ...]) -> str:
    return f"[{', '.join([*map(repr, names[:8]), *['...'] * (len(names) > 8)])}]"
