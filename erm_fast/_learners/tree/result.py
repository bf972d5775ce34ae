"""A fitted tree: its splits and leaves, its predictions and its certificate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from erm_fast import bounds
from erm_fast._inputs import points
from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.column import Name
from erm_fast._inputs.exact import on_side, show
from erm_fast._inputs.reading import as_query
from erm_fast._inputs.scales import (
    SavedScale,
    Scale,
    from_ranks,
    levels_of,
    lies_on,
    load_scale,
)
from erm_fast._inputs.target import label_rows
from erm_fast._learners.tree.costs import Costs
from erm_fast._results import rule_text
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.classifier import Classifier
from erm_fast._results.fit import Limits, check_labels
from erm_fast._results.record import require
from erm_fast._results.rule_model import (
    Compare,
    Region,
    Regions,
    RuleModel,
    Sign,
    Variable,
    label_of,
)
from erm_fast._risk.objectives import Cost, Objective, objective_of
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array, Data, Side
from erm_fast.bounds._ladder import ladder_lower, ladder_upper

_ROOT, _LEFT, _RIGHT = _PLACES = range(3)
#: The signs that describe the left and the right of a split.
_SIGNS: dict[str, tuple[Sign, Sign]] = {">=": ("<", ">="), "<=": ("<=", ">")}


@dataclass(frozen=True)
class TreeSplit:
    """One split of a `TreeFit`. The lower values go left.

    Attributes
    ----------
    feature : int
        The column's position.
    feature_name : str, int or None
        Its name, if the table was a dataframe.
    direction : {">=", "<="}
        The threshold itself goes right for ">=", and left for "<=".
    threshold
        In the column's own dtype, or one of its levels.

    Examples
    --------
    >>> split = fit_tree([[1], [2], [3]], [0, 1, 0]).root
    >>> split.feature, split.direction, int(split.threshold)
    (0, '>=', 2)
    """

    feature: int
    feature_name: Name | None
    direction: Side
    threshold: Any


class TreeFit(AxisParallel, Classifier):
    """A tree of at most two levels, as `fit_tree` returns it.

    Its certificate assumes independent rows. It pays for the `max_depth` that was allowed and for
    all `n_features` columns, whatever the tree used.

    Attributes
    ----------
    root, left, right : TreeSplit or None
        The first split, and those of its lower and higher rows. None stands for a leaf.
    leaf_negatives, leaf_positives : array
        The rows of each class in each leaf, from left to right; or their total weights.
    tp, fp, fn, tn, errors : int or float
        Counts on the sample, or total weights.
    max_depth, n_features, objective
        What was searched.

    Examples
    --------
    >>> fit = fit_tree([[1], [2], [3], [4]], [0, 1, 1, 0])
    >>> fit.n_splits, fit.leaf_positives, fit.predict([[2.5], [9]])
    (2, array([0, 2, 0]), array([1, 0]))
    """

    max_depth: int
    n_features: int
    objective: Literal["error", "balanced"] | Cost
    leaf_negatives: Array
    leaf_positives: Array
    _flagged: Array  #: whether each leaf predicts positive
    #: These four have an entry for the root, the left and the right. A cut is an array of one value
    #: as it is searched, so a rank for levels. Where there is no split it is empty.
    _features: tuple[int, ...]
    _directions: tuple[Side, ...]
    _cuts: tuple[Array, ...]
    _scales: tuple[SavedScale, ...]
    _labels: Array
    _names: tuple[Name, ...]
    _inputs = "columns"

    @property
    def root(self) -> TreeSplit | None:
        """The first split, or None for a constant rule."""
        return self._split(_ROOT)

    @property
    def left(self) -> TreeSplit | None:
        """The split of the root's lower rows, or None if they are a leaf."""
        return self._split(_LEFT)

    @property
    def right(self) -> TreeSplit | None:
        """The split of the root's higher rows, or None if they are a leaf."""
        return self._split(_RIGHT)

    @property
    def n_splits(self) -> int:
        """From 0 to 3. There is one more leaf."""
        return len(self._flagged) - 1

    @property
    def depth(self) -> int:
        """The levels that the tree uses, which may be fewer than `max_depth`."""
        return min(self.n_splits, 2)

    @property
    def tp(self) -> int | float:
        """The positives that are flagged."""
        return self._counts().tp

    @property
    def fp(self) -> int | float:
        """The negatives that are flagged."""
        return self._counts().fp

    @property
    def fn(self) -> int | float:
        """The positives that are not flagged."""
        return self._counts().fn

    @property
    def tn(self) -> int | float:
        """The negatives that are not flagged."""
        return self._counts().tn

    @property
    def errors(self) -> int | float:
        """The misclassified rows, or their total weight."""
        return self.fp + self.fn

    def predict(self, X: Data) -> Any:
        """The label of each row.

        Parameters
        ----------
        X : (m, d) array or dataframe
            With the columns that were fitted. Those that the tree splits must be complete.

        Returns
        -------
        (m,) array
            In the sample's own labels. Lazy for Dask input.

        Examples
        --------
        >>> fit_tree([[1], [2]], ["no", "yes"], pos_label="yes").predict([[5]]).tolist()
        ['yes']
        """
        return points.apply(self._predict, X, self._labels.dtype, "X")

    def leaves(self, X: Data) -> Any:
        """The leaf that each row reaches.

        Parameters
        ----------
        X : (m, d) array or dataframe
            As for `predict`.

        Returns
        -------
        (m,) array of int
            Counted from 0 on the left, as in `rules()`. Lazy for Dask input.

        Examples
        --------
        >>> fit_tree([[1], [2], [3]], [0, 1, 0]).leaves([[0], [2], [7]])
        array([0, 1, 2])
        """
        return points.apply(self._leaves, X, np.dtype(np.intp), "X")

    def rules(self) -> list[str]:
        """The tree in words, with thresholds in full.

        Returns
        -------
        list of str
            A line for each leaf, from left to right, with its counts on the sample.

        Examples
        --------
        >>> print(*fit_tree([[1], [2], [3], [4]], [0, 1, 1, 0]).rules(), sep="\\n")
        if X[:, 0] < 2: predict 0 (1 row, 0 wrong)
        if 2 <= X[:, 0] <= 3: predict 1 (2 rows, 0 wrong)
        if X[:, 0] > 3: predict 0 (1 row, 0 wrong)
        """
        lines = []
        for where, flagged, *masses in zip(
            self._wheres(), self._flagged, self.leaf_negatives, self.leaf_positives, strict=True
        ):
            size, wrong = sum(masses), masses[not flagged]
            counts = f"weight {size:,.6g}, {wrong:,.6g} wrong"
            if self._total_weight is None:
                counts = f"{size:,} row{'s' * int(size != 1)}, {wrong:,} wrong"
            label = show(self._labels[-1 if flagged else 0])
            label = label if flagged or len(self._labels) == 2 else f"not {label}"
            lines.append(f"{f'if {where}:' if where else 'always'} predict {label} ({counts})")
        return lines

    def to_frame(self) -> Any:
        """The leaves as a table. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each leaf: its `rule`, `prediction`, `negatives`, `positives` and `errors`.

        Examples
        --------
        >>> fit_tree([[1], [2]], [0, 1]).to_frame()
                   rule  prediction  negatives  positives  errors
        0   X[:, 0] < 2           0          1          0       0
        1  X[:, 0] >= 2           1          0          1       0
        """
        return make_frame(
            {
                "rule": [where or "always" for where in self._wheres()],
                "prediction": label_rows(self._flagged, self._labels),
                "negatives": self.leaf_negatives,
                "positives": self.leaf_positives,
                "errors": np.where(self._flagged, self.leaf_negatives, self.leaf_positives),
            }
        )

    def __repr__(self) -> str:
        shape = f"{self.n_splits} split{'s' * (self.n_splits > 1)}"
        shape += f" on {', '.join(map(self._variable, self._columns()))}"
        if not self.n_splits:
            shape = "always" if self._flagged[0] else "never"
        return f"TreeFit({shape}, errors={self.errors:.12g}, n={self.n})"

    def _splits_at(self, place: int) -> bool:
        return len(self._cuts[place]) > 0

    def _split(self, place: int) -> TreeSplit | None:
        if not self._splits_at(place):
            return None
        feature = self._features[place]
        threshold = from_ranks(self._cuts[place][0], load_scale(self._scales[place]))
        name = self._names[feature] if self._names else None
        return TreeSplit(feature, name, self._directions[place], threshold)

    def _counts(self) -> Confusion:
        return leaf_confusion(self.leaf_negatives, self.leaf_positives, self._flagged)

    def _columns(self) -> list[int]:
        """Those that the tree reads, the root's first. A constant rule has one, to be drawn on."""
        return list(dict.fromkeys(self._features))

    def _column_scales(self) -> list[Scale | None]:
        return [load_scale(self._scales[self._features.index(j)]) for j in self._columns()]

    def _variable(self, column: int) -> str:
        return f"X[{self._names[column]!r}]" if self._names else f"X[:, {column}]"

    def _predict(self, X: Data) -> Array:
        return label_rows(self._flagged[self._leaves(X)], self._labels)

    def _leaves(self, X: Data) -> Array:
        given = points.read_features(X, "X", self.n_features, self._names, as_query)
        if not self.n_splits:
            return np.zeros(len(given[0].values), np.intp)
        values = [
            points.scaled_values(given[j], "X", self._cuts[self._features.index(j)], scale)
            for j, scale in zip(self._columns(), self._column_scales(), strict=True)
        ]
        return self._descend(values)

    def _descend(self, values: Sequence[Array]) -> Array:
        """The leaf of each row, given the values of `_columns()` as they are searched."""

        def goes_right(place: int) -> Array:
            x = values[self._columns().index(self._features[place])]
            if not self._splits_at(place):
                return np.zeros(len(x), bool)
            flagged = on_side(x, self._directions[place], self._cuts[place][0])
            return flagged if self._directions[place] == ">=" else ~flagged

        right = goes_right(_ROOT)
        second = (right & goes_right(_RIGHT)) | (~right & goes_right(_LEFT))
        return (right * np.uint8(1 + self._splits_at(_LEFT)) + second).astype(np.intp)

    def _regions(self) -> Iterator[Region]:
        def sides(place: int) -> list[tuple[Compare, ...]]:
            if not self._splits_at(place):
                return [()]
            k, cut = self._columns().index(self._features[place]), self._cuts[place][0]
            return [(Compare(k, sign, cut),) for sign in _SIGNS[self._directions[place]]]

        halves = zip(sides(_ROOT), (_LEFT, _RIGHT), strict=False)
        paths = [half + rest for half, child in halves for rest in sides(child)]
        return map(Region, paths, (label_of(flag, self._labels) for flag in self._flagged))

    def _wheres(self) -> list[str]:
        model, titles = self._model(), list(map(self._variable, self._columns()))
        return [rule_text.where(model, region, titles) for region in model.regions]

    def _rule(self) -> str:
        flagged = [where for where, flag in zip(self._wheres(), self._flagged, strict=True) if flag]
        return ", or ".join(flagged) or ("always" if flagged else "never")

    def _class_labels(self) -> Array:
        return self._labels

    def _model(self) -> RuleModel:
        variables = [
            Variable(j, self._cuts[self._features.index(j)].dtype, scale)
            for j, scale in zip(self._columns(), self._column_scales(), strict=True)
        ]
        regions = Regions(list(self._regions()))
        return RuleModel(variables, regions, self.n_features, self._names, self._labels[-1])

    def _objective(self) -> Objective:
        return objective_of(self.objective)

    def _positive_shares(self) -> Array:
        """Of each leaf's cost. It is above a half exactly where the leaf predicts positive."""
        negatives, positives = self.leaf_negatives.tolist(), self.leaf_positives.tolist()
        costs = Costs.of(self._objective(), sum(negatives), sum(positives))
        shares = np.array(list(map(costs.positive_share, negatives, positives)))
        # A tie is negative, and must stay so under an argmax that prefers either class.
        return np.where(self._flagged, shares, np.minimum(shares, 0.5 - 2**-53))

    def _methods(self) -> tuple[str, ...]:
        return (("binomial", "ladder", "brackets")[self.max_depth],)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        if self.objective != "error":
            raise NotCertifiable(
                f"A tree has a certificate for plain error only, not for the {self._subject()}. "
                'Use objective="error", or test this tree on fresh rows.'
            )
        if self.max_depth == 1:
            sample = self.errors, n, math.log(self.n_features) - math.log(delta)
            return Limits(ladder_lower(*sample), ladder_upper(*sample), method)
        if self.max_depth == 0:
            return Limits(0, bounds.binomial_upper(self.errors, n, delta, size=2), method)
        return Limits(0, bounds.tree_upper(self.errors, n, delta, features=self.n_features), method)

    def _check(self) -> None:
        super()._check()
        check_labels(self._labels)
        require(0 <= self.max_depth <= 2, "its depth is out of range")
        require(0 < self.n_features <= 2**53, "it has no features")
        require(len(self._names) in (0, self.n_features), "its feature names are wrong")
        parts = self._features, self._directions, self._cuts, self._scales
        require(all(len(part) == len(_PLACES) for part in parts), "it lacks a split")
        for place in _PLACES:
            self._check_split(place)
        splits = sum(map(self._splits_at, _PLACES))
        require(splits < 2**self.max_depth, "it is too deep")
        require(not splits or self._splits_at(_ROOT), "it lacks a root")
        masses = self.leaf_negatives, self.leaf_positives
        dtype = np.int64 if self._total_weight is None else np.float64
        require(all(len(a) == splits + 1 for a in (*masses, self._flagged)), "it lacks a leaf")
        require(self._flagged.dtype == bool, "its predictions are wrong")
        require(all(a.dtype == dtype and a.min() >= 0 for a in masses), "a count is wrong")
        self._check_counts(self._counts())
        risk = self._objective()._risk(self._counts())
        require(math.isclose(risk, self.empirical_risk), "its counts and risk disagree")

    def _check_split(self, place: int) -> None:
        feature, cut, saved = self._features[place], self._cuts[place], self._scales[place]
        require(0 <= feature < self.n_features and len(cut) <= 1, "a split is out of range")
        scale, first = load_scale(saved), self._features.index(feature)
        require(lies_on(cut[:0], scale), "its levels or zones are wrong")
        if (levels := levels_of(scale)) is not None:
            require(cut.dtype.kind == "u" and (cut < len(levels)).all(), "a level is unknown")
        require(cut.dtype == self._cuts[first].dtype, "its splits of one column disagree")
        require(len(cut) or feature == self._features[_ROOT], "a leaf has a column")


def leaf_confusion(negatives: Array, positives: Array, flagged: Array) -> Confusion:
    sides = flagged, ~flagged
    return Confusion(
        *(mass[side].sum().item() for side in sides for mass in (positives, negatives))
    )
