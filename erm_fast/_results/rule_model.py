"""A fitted rule as plain data, which its text, its figure, its SQL and its true risk all read.

To plug in, a fit derives from `AxisParallel` and returns a `RuleModel` from `_model()`:

    RuleModel(
        variables=(Variable(4, np.dtype(float)), Variable(0, codes.dtype, unordered(jobs))),
        form=Regions((
            Region((Compare(0, "<", np.float64(30), or_missing=True),), "low"),
            Region((Compare(0, ">=", np.float64(30)), In(1, codes[2:3])), "high"),
            Region((Compare(0, ">=", np.float64(30)), In(1, codes[2:3], negated=True)), "mid"),
        )),
        width=5,
        names=names,
        takes_missing=True,
    )

It then has `to_sql`, `plot.fit_over_data` draws it, and `rule_text.where` words its regions. Its
`predict` can be `model.predict(model.read(X, "X"))`; a quicker one must give the same answers.

A condition names its variable by `k`, a place in `variables`. Its values are NumPy's. They are
codes, which count the levels from 0, if the variable's scale has levels.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.column import Column, require_complete
from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.reading import as_query, on_scale
from erm_fast._inputs.target import classify, label_rows
from erm_fast._utils.types import STRINGS, Array, Data
from erm_fast._values.exact import at_narrower_width, next_value, on_side, require_comparable
from erm_fast._values.scales import Scale, find_ranks, levels_of

Sign: TypeAlias = Literal["<", "<=", ">=", ">"]
#: The sign that holds of a value just where the other does not.
COMPLEMENT: dict[str, Sign] = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}
_FITTED = "the fitted sample"


def unordered(levels: Array) -> Scale:
    """The scale of levels that only `In` tests. Any other value gets the code `len(levels)`."""
    return Scale(levels, ordered=False)


class Variable(NamedTuple):
    """A column that a rule reads. If its levels are ordered, any other value is refused."""

    position: int  #: in the fitted table
    dtype: np.dtype[Any] | None  #: of its values or codes; None if the fit does not record it
    scale: Scale | None = None

    def read(self, column: Column, name: str) -> Column:
        """A column from `as_query`, in the terms of this variable's conditions."""
        if self.scale is None or self.scale.ordered or (levels := self.scale.levels) is None:
            return on_scale(column, self.scale, name)
        codes, missing = np.zeros(column.n_rows, np.intp), column.missing()
        if not column.is_blank():
            own = levels_of(column.scale)
            require_comparable(column.values if own is None else own, name, levels, _FITTED)
            require_same_spelling(column, name, levels, _FITTED)
            present = slice(None) if missing is None else ~missing
            values = column.values[present]
            codes[present] = (
                find_ranks(values, levels) if own is None else find_ranks(own, levels)[values]
            )
        return Column(codes, missing, self.scale, column.name, column.row_index)


def categories(position: int, values: Array, scale: Scale | None) -> tuple[Variable, Array]:
    """A variable for `In` to test, and these values of it in the terms of its conditions."""
    if values.dtype.kind not in STRINGS:
        return Variable(position, values.dtype, scale), values
    levels = np.fromiter(dict.fromkeys(values.tolist()), object)
    return Variable(position, np.dtype(np.intp), unordered(levels)), find_ranks(values, levels)


class Compare(NamedTuple):
    """Exact, except that floats of two widths meet at the narrower."""

    k: int
    sign: Sign
    value: Any
    or_missing: bool = False
    #: A float that must fail, even at a width that cannot tell it from `value`.
    excluded: Any = None

    def for_dtype(self, dtype: np.dtype[Any]) -> "Compare":
        """As it applies to values of that dtype."""
        if self.excluded is not None:
            ends = at_narrower_width(np.array([self.value, self.excluded]), np.zeros(0, dtype))[0]
            if ends[0] == ends[1]:
                strict: Sign = ">" if self.sign[0] == ">" else "<"
                return Compare(self.k, strict, self.excluded, self.or_missing)
        return self

    def holds(self, values: Array) -> Array:
        _, sign, value, *_ = self.for_dtype(values.dtype)
        if sign in (">=", "<="):
            return on_side(values, sign, value)
        return ~on_side(values, COMPLEMENT[sign], value)


class In(NamedTuple):
    """Is one of the distinct `values`, or if `negated` is any other value that is not missing.

    Of a bool variable, it reads `flag` or `not flag`.
    """

    k: int
    values: Array
    negated: bool = False
    or_missing: bool = False
    #: Whether floats of two widths meet at the narrower, as special codes do and groups do not.
    narrows: bool = False

    def holds(self, values: Array) -> Array:
        pair = at_narrower_width(values, self.values) if self.narrows else (values, self.values)
        return (find_ranks(*pair) < len(self.values)) ^ self.negated


class IsMissing(NamedTuple):
    k: int
    negated: bool = False

    @property
    def or_missing(self) -> bool:
        return not self.negated

    def holds(self, values: Array) -> Array:
        return np.full(len(values), self.negated)


#: Each says whether it `holds` of values that are present, and by `or_missing` of the others.
Condition: TypeAlias = Compare | In | IsMissing


class Ends(NamedTuple):
    low: Compare | None
    high: Compare | None


class Region(NamedTuple):
    """The rows that meet every condition."""

    conditions: tuple[Condition, ...]
    #: The prediction. None is the negative label of a sample that did not show it.
    value: Any

    def on(self, k: int) -> list[Condition]:
        return [condition for condition in self.conditions if condition.k == k]

    def ends(self, k: int) -> Ends:
        """The tightest comparison on each side of the k-th variable."""
        compared = [c for c in self.on(k) if isinstance(c, Compare)]
        lows, highs = ([c for c in compared if c.sign[0] == side] for side in "><")
        return Ends(
            max(lows, key=lambda c: (c.value, c.sign == ">"), default=None),
            min(highs, key=lambda c: (c.value, c.sign == "<="), default=None),
        )


class Regions(NamedTuple):
    """A row is in the first region that holds it, and every row is in one.

    A tree lists its leaves from left to right, each with its root's condition first. A box or a
    threshold lists what it flags, and then a region without conditions.
    """

    regions: Sequence[Region]

    @staticmethod
    def flagging(conditions: Sequence[Condition] | None, pair: Array) -> "Regions":
        """Positive where all the conditions hold, or with None nowhere. See `label_of`."""
        inside = [] if conditions is None else [Region(tuple(conditions), label_of(True, pair))]
        is_all = conditions is not None and not conditions
        return Regions(inside if is_all else [*inside, Region((), label_of(False, pair))])

    def values(self) -> Array:
        """Those that have a name."""
        named = [region.value for region in self.regions if region.value is not None]
        return np.array(named, object if named and type(named[0]) in (str, bytes) else None)

    def predicting(self, label: Array) -> list[bool]:
        """Whether each region predicts this one label."""
        values = self.values()
        flags = iter(classify(values, label)[0].tolist() if len(values) else [])
        return [region.value is not None and next(flags) for region in self.regions]


class Affine(NamedTuple):
    """A regression's value; or positive where that is at least 0."""

    coef: Array
    intercept: float


class Memorized(NamedTuple):
    default: Any  #: the label of all points but finitely many


class RuleModel(NamedTuple):
    #: At least one, so that a constant rule can be drawn. A tree's root comes first.
    variables: Sequence[Variable]
    form: Regions | Affine | Memorized
    width: int = 1  #: of the fitted table
    names: Sequence[Any] = ()  #: of all its columns, if any had one; None for one that had not
    positive_label: Any = None  #: None unless there are two classes, and it is known
    is_regression: bool = False
    takes_missing: bool = False  #: if not, a missing value in any variable is refused

    @property
    def regions(self) -> Sequence[Region]:
        """Empty for a rule of another form."""
        return self.form.regions if isinstance(self.form, Regions) else ()

    def read(self, x: Data, name: str) -> list[Column]:
        """The variables, from a table like the one that was fitted."""
        given = points.read_features(x, name, self.width, tuple(self.names), as_query)
        return [v.read(given[v.position], given[v.position].title(name)) for v in self.variables]

    def locate(self, columns: Sequence[Column], name: str = "x") -> Array:
        """The region of each row, given the columns from `read`."""
        values, masks = zip(
            *(self._parts(v, c, name) for v, c in zip(self.variables, columns, strict=True)),
            strict=True,
        )
        found = np.zeros(columns[0].n_rows, np.intp)
        for number, region in reversed(list(enumerate(self.regions))):
            inside = np.ones(len(found), bool)
            for condition in region.conditions:
                present, missing = values[condition.k], masks[condition.k]
                met = np.full(len(found), condition.or_missing)
                if len(present):
                    met[slice(None) if missing is None else ~missing] = condition.holds(present)
                inside &= met
            found[inside] = number
        return found

    def predict(self, columns: Sequence[Column], name: str = "x") -> Array:
        return self.values_of(self.locate(columns, name))

    def values_of(self, numbers: Array) -> Array:
        """The predictions of these regions."""
        assert isinstance(self.form, Regions)
        is_named = np.array([region.value is not None for region in self.regions])
        if is_named.all():
            return self.form.values()[numbers]
        return label_rows(is_named[numbers], np.array([self.positive_label]))

    def _parts(self, variable: Variable, column: Column, name: str) -> tuple[Array, Array | None]:
        """The values that are present, and the mask of the others."""
        missing = column.missing() if self.takes_missing else None
        values = require_complete(column if missing is None else column.part(~missing), name)
        if len(values) and variable.dtype is not None:
            require_comparable(values, name, np.zeros(0, variable.dtype), _FITTED)
        return values, missing


def label_of(flagged: bool, pair: Array) -> Any:
    """`pair` holds the negative label and the positive, or the positive alone."""
    return pair[-1] if flagged else pair[0] if len(pair) == 2 else None


def intervals(cuts: Array) -> list[tuple[Compare, ...]]:
    """The conditions of each interval of the first variable. A rising cut starts the next."""
    lows = [(), *((Compare(0, ">=", cut),) for cut in cuts)]
    highs = [*((Compare(0, "<", cut),) for cut in cuts), ()]
    return [low + high for low, high in zip(lows, highs, strict=True)]


def cut_values(model: RuleModel, k: int) -> list[Any]:
    """The values with which the regions compare the k-th variable, each once."""
    conditions = [c for region in model.regions for c in region.on(k)]
    cuts = [c.value for c in conditions if isinstance(c, Compare)]
    cuts += [value for c in conditions if isinstance(c, In) for value in c.values]
    return list(dict.fromkeys(cuts))


def breakpoints(model: RuleModel) -> list[Any]:
    """For a rule on one variable: its prediction changes once at most between two of these."""
    if isinstance(line := model.form, Affine):
        return [-line.intercept / line.coef[0]] if line.coef[0] else []
    listed = [c.values for r in model.regions for c in r.conditions if isinstance(c, In)]
    past = [next_value(value, upward=True) for values in listed for value in values]
    return [*cut_values(model, 0), *(value for value in past if value is not None)]
