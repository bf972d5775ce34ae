"""A fitted tree: its splits and leaves, its predictions and its certificate."""

import keyword
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from erm_fast import bounds
from erm_fast._inputs import points
from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.column import Column, Name
from erm_fast._inputs.reading import as_query
from erm_fast._inputs.sample import Sample, require_in_memory
from erm_fast._inputs.target import label_rows
from erm_fast._learners.tree.classes import match_classes
from erm_fast._learners.tree.costs import Costs
from erm_fast._learners.tree.limits import MAX_DEPTH
from erm_fast._learners.tree.nodes import SplitKind
from erm_fast._learners.tree.sample import MAX_CLASSES
from erm_fast._learners.tree.splits import TreeSplit, conditions_of
from erm_fast._results import rule_text
from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.certificate import NotCertifiable, rounded
from erm_fast._results.classifier import Classifier, read_rule_columns
from erm_fast._results.fit import Limits
from erm_fast._results.multiclass import multiclass_evaluation
from erm_fast._results.record import require
from erm_fast._results.rule_model import (
    Condition,
    Region,
    Regions,
    RuleModel,
    Variable,
    label_of,
    unordered,
)
from erm_fast._results.text import rate_text, two_columns
from erm_fast._risk.objectives import Cost, Objective, objective_of
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.exact import show
from erm_fast._values.scales import SavedScale, from_ranks, levels_of, lies_on, load_scale
from erm_fast.bounds._ladder import ladder_lower, ladder_upper


class TreeFit(AxisParallel, Classifier):
    """A tree of at most four levels, as `fit_tree` returns it.

    Its certificate assumes independent rows. It pays for the `max_depth` that was allowed and for
    all `n_features` columns, whatever the tree used.

    Attributes
    ----------
    max_depth, n_features, objective, split_cost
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
    split_cost: float = 0.0
    #: These five have an entry for each split: a node before its children, and left before right.
    #: The root's place is 0, and place i has the children 2i + 1 and 2i + 2.
    _places: tuple[int, ...]
    _features: tuple[int, ...]
    _directions: tuple[SplitKind, ...]
    _cuts: tuple[Array, ...]  #: one value as it is searched, so a code for levels; or none
    _missing_left: tuple[bool, ...] = ()
    #: The mass of each class in each leaf, leaf by leaf from the left; and each leaf's class.
    _masses: Array
    _predictions: Array
    #: These three have an entry for each column that is read. A constant rule is drawn on one.
    _columns: tuple[int, ...]
    _likes: tuple[Array, ...]  #: empty, in its dtype
    _scales: tuple[SavedScale, ...]
    _unordered: tuple[int, ...] = ()  #: all the table's columns that have no order
    _learns_missing: bool = False
    _rarest_level: float | None = None  #: if it does, the least mass of a level that is set apart
    #: Sorted if there are over two. Otherwise the negative, if it is known, and the positive.
    _labels: Array
    _names: tuple[Name, ...]
    _floor: float | None = None  #: the `lower_bound`, unless the tree meets it
    _inputs = "columns"

    @property
    def splits(self) -> tuple[TreeSplit, ...]:
        """Every split: a node before its children, and left before right."""
        return tuple(map(self._split, range(self.n_splits)))

    @property
    def root(self) -> TreeSplit | None:
        """The first split, or None for a constant rule."""
        return self._split_at(0)

    @property
    def left(self) -> TreeSplit | None:
        """The split of the root's left side, or None if that is a leaf."""
        return self._split_at(1)

    @property
    def right(self) -> TreeSplit | None:
        """The split of the root's right side, or None if that is a leaf."""
        return self._split_at(2)

    @property
    def n_splits(self) -> int:
        """From 0 to 15. There is one more leaf."""
        return len(self._places)

    @property
    def depth(self) -> int:
        """The levels that the tree uses, which may be fewer than `max_depth`."""
        return (max(self._places, default=-1) + 1).bit_length()

    @property
    def classes(self) -> Array:
        """The labels, in sorted order."""
        return np.sort(self._labels)

    @property
    def leaf_counts(self) -> Array:
        """A row for each leaf from the left, with the count or weight of each of `classes`."""
        return self._leaf_masses()[:, self._sorted_classes()]

    @property
    def leaf_negatives(self) -> Array:
        """For two classes: the negative rows in each leaf from the left, or their weight."""
        return self._two_classes()[:, 0]

    @property
    def leaf_positives(self) -> Array:
        """For two classes: the positive rows in each leaf from the left, or their weight."""
        return self._two_classes()[:, 1]

    @property
    def tp(self) -> int | float:
        """For two classes: the positives that are flagged."""
        return self._counts().tp

    @property
    def fp(self) -> int | float:
        """For two classes: the negatives that are flagged."""
        return self._counts().fp

    @property
    def fn(self) -> int | float:
        """For two classes: the positives that are not flagged."""
        return self._counts().fn

    @property
    def tn(self) -> int | float:
        """For two classes: the negatives that are not flagged."""
        return self._counts().tn

    @property
    def errors(self) -> int | float:
        """The misclassified rows, or their total weight."""
        total: int | float = self._missed().sum(axis=0).sum().item()
        return total

    @property
    def is_optimal(self) -> bool:
        """Whether no tree does better. Only a `time_limit` can leave that unproven."""
        return self._floor is None

    @property
    def lower_bound(self) -> float:
        """A proven floor on the empirical risk plus the splits' cost, for every tree allowed."""
        return self._penalised_risk() if self._floor is None else self._floor

    def predict(self, X: Data) -> Any:
        """The label of each row.

        Parameters
        ----------
        X : (m, d) array or dataframe
            With the columns that were fitted. Those that the tree splits must be complete, unless
            it was fitted with `nan_policy="learn"`. An unseen level goes with the other levels.

        Returns
        -------
        (m,) array
            In the sample's own labels. Lazy for Dask input.

        Examples
        --------
        >>> fit_tree([[1], [2]], ["no", "yes"]).predict([[5]]).tolist()
        ['yes']
        """
        return points.apply(self._predict, X, self._labels.dtype, "X")

    def predict_proba(self, X: Data) -> Array:
        """The share of each class in each row's leaf. The greatest is always what `predict` gives.

        Under "balanced" or a `Cost`, each class is weighted by the cost of an error on it. The
        shares come from the rows that chose the tree, so they are approximate, and too sure.

        Parameters
        ----------
        X : (m, d) array or dataframe
            As for `predict`, but in memory.

        Returns
        -------
        (m, len(`classes`)) array

        Examples
        --------
        >>> fit_tree([[1], [1], [1], [1], [2]], list("aabcc")).predict_proba([[1]])
        array([[0.5 , 0.25, 0.25]])
        """
        require_in_memory("predict_proba", "predict and leaves do.", X=X)
        shares = self._shares() if len(self._labels) > 1 else np.ones((self.n_splits + 1, 2))
        return np.asarray(shares[:, self._sorted_classes()][self.leaves(X)])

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

    def evaluate(
        self,
        x: Data,
        y: Data,
        *,
        clusters: Data = None,
        sample_weight: Data = None,
        pos_label: Any = None,
        nan_policy: NanPolicy = "raise",
        n_threads: int | None = None,
    ) -> Any:
        """Apply this tree to rows that played no part in choosing it, such as a second cohort.

        Parameters
        ----------
        x
            The new rows, as `predict` takes them. With two classes, they may be on Dask.
        y
            Their labels. With more classes, a label that the tree never saw counts as an error.
        clusters
            Labels rows that are not independent, by one column or several. The certificate is then
            of the mean over clusters of each cluster's error rate, and the rates get no limits.
        sample_weight
            A weight for each row.
        pos_label
            With two classes: the positive label in `y`, if it is not the fit's.
        nan_policy
            "omit" drops the rows that lack a label, a weight or a value which the tree needs. One
            that was fitted with "learn" needs none.
        n_threads
            The most threads to use.

        Returns
        -------
        Evaluation or MulticlassEvaluation
            For two classes, or for more. Each has counts, exact limits and a certificate.

        Examples
        --------
        >>> fit_tree([[1], [2], [3]], list("abc")).evaluate([[0], [9]], ["a", "b"])
        MulticlassEvaluation(3 classes, errors=1, n=2)
        """
        if len(self._labels) <= 2:
            return super().evaluate(
                x,
                y,
                clusters=clusters,
                sample_weight=sample_weight,
                pos_label=pos_label,
                nan_policy=nan_policy,
                n_threads=n_threads,
            )
        if pos_label is not None:
            raise ValueError(f"pos_label has no effect on a tree of {len(self._labels)} classes.")
        inputs = {"x": x, "y": y, "sample_weight": sample_weight}
        require_in_memory("evaluate for over two classes", "predict does.", **inputs)
        model = self._model()
        read_x = partial(read_rule_columns, model)
        sample = Sample(x, y, sample_weight, nan_policy, n_threads, "x", read_x)
        numbers = None if clusters is None else sample.read_clusters(clusters)
        columns, given, weights, size = sample.complete()
        leaves = columns[0] if model.takes_missing else model.locate([*map(Column, columns)])
        return multiclass_evaluation(
            f"a tree of {self.n_splits} split{'s' * (self.n_splits != 1)}",
            *match_classes(given, self._labels),
            self._predictions[leaves],
            weights,
            None if numbers is None else numbers[numbers >= 0],
            size,
        )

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
        return [
            f"{f'if {where}:' if where else 'always'} predict {self._class_text(k)} "
            f"({self._leaf_text(leaf)})"
            for leaf, (where, k) in enumerate(zip(self._wheres(), self._predictions, strict=True))
        ]

    def to_frame(self) -> Any:
        """The leaves as a table. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each leaf: its `rule`, `prediction`, counts and `errors`. The counts are
            `negatives` and `positives` or, for more classes, `n_` followed by each label.

        Examples
        --------
        >>> fit_tree([[1], [2]], [0, 1]).to_frame()
                   rule  prediction  negatives  positives  errors
        0   X[:, 0] < 2           0          1          0       0
        1  X[:, 0] >= 2           1          0          1       0
        """
        names = [f"n_{label}" for label in self._labels]
        names = names if len(names) > 2 else ["negatives", "positives"]
        return make_frame(
            {
                "rule": [where or "always" for where in self._wheres()],
                "prediction": self._label(self._predictions),
                **dict(zip(names, self._leaf_masses().T, strict=True)),
                "errors": self._missed().sum(axis=1),
            }
        )

    def summary(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> str:
        """The rules, the errors on each class, what the search proved, and the certificate.

        Parameters
        ----------
        delta
            The chance that the certificate fails.
        weights_are_counts
            Declares that a weight of k stood for k independent rows.

        Returns
        -------
        str

        Examples
        --------
        >>> print(fit_tree([[1], [2], [3]], list("abc")).summary())  # doctest: +ELLIPSIS
        Leaf 0       if X[:, 0] < 2: predict 'a' (1 row, 0 wrong)
        Leaf 1       if 2 <= X[:, 0] < 3: predict 'b' (1 row, 0 wrong)
        Leaf 2       if X[:, 0] >= 3: predict 'c' (1 row, 0 wrong)
        Rows         3 used, 0 dropped for missing values
        Errors       0.0% (0 of 3)
        ...
        """
        try:
            certificate = str(self.certificate(delta, weights_are_counts=weights_are_counts))
        except NotCertifiable as reason:
            certificate = f"None. {reason}"
        weight = "" if self._total_weight is None else f" (total weight {self._mass():,.12g})"
        missed, masses = self._missed().sum(axis=0), self._leaf_masses().sum(axis=0)
        goal = self._subject() + f" plus {self.split_cost:g} a split" * bool(self.split_cost)
        trees = f"No tree of depth {self.max_depth} or less has a lower {goal} on these rows"
        if not self.is_optimal:
            trees = (
                f"Stopped at the time limit. On these rows, this tree's {goal} is "
                f"{self._penalised_risk():.4g}, and that of the best of depth {self.max_depth} or "
                f"less is at least {rounded(self.lower_bound, up=False)}"
            )
        lines = {f"Leaf {leaf}": rule for leaf, rule in enumerate(self.rules())}
        lines["Rows"] = f"{self.n:,} used{weight}, {self.n_dropped:,} dropped for missing values"
        lines["Errors"] = rate_text(self.errors, self._mass() - self.errors)
        for k in self._sorted_classes():
            lines[f"  on {self._class_text(k)}"] = rate_text(missed[k], masses[k] - missed[k])
        return two_columns(lines | {"Search": f"{trees}.", "Certificate": certificate})

    def __repr__(self) -> str:
        shape = f"{self.n_splits} split{'s' * (self.n_splits > 1)} on {', '.join(self._titles())}"
        if not self.n_splits and len(self._labels) > 2:
            shape = f"always {self._class_text(self._predictions[0])}"
        elif not self.n_splits:
            shape = "always" if self._predictions[0] else "never"
        gap = "" if self.is_optimal else f", gap={self._penalised_risk() - self.lower_bound:.3g}"
        return f"TreeFit({shape}, errors={self.errors:.12g}, n={self.n}{gap})"

    def _split(self, i: int) -> TreeSplit:
        feature, cut = self._features[i], self._cuts[i]
        scale = load_scale(self._scales[self._columns.index(feature)])
        return TreeSplit(
            feature,
            self._names[feature] if self._names else None,
            self._directions[i],
            from_ranks(cut[0], scale) if len(cut) else None,
            self._missing_left[i] if self._learns_missing else None,
        )

    def _split_at(self, place: int) -> TreeSplit | None:
        return self._split(self._places.index(place)) if place in self._places else None

    def _leaf_places(self, place: int = 0) -> list[int]:
        """Of the leaves below a node, from the left."""
        if place not in self._places:
            return [place]
        return self._leaf_places(2 * place + 1) + self._leaf_places(2 * place + 2)

    def _leaf_masses(self) -> Array:
        return self._masses.reshape(self.n_splits + 1, -1)

    def _masses_at(self, place: int) -> Array:
        below = np.isin(self._leaf_places(), self._leaf_places(place))
        return np.asarray(self._leaf_masses()[below].sum(axis=0))

    def _missed(self) -> Array:
        return _missed(self._leaf_masses(), self._predictions)

    def _sorted_classes(self) -> Array:
        """Where each of `classes` is among a leaf's masses."""
        return self._labels.argsort() + (len(self._labels) == 1)

    def _two_classes(self) -> Array:
        if len(self._labels) > 2:
            raise AttributeError(
                f"A tree of {len(self._labels)} classes has no positives and negatives. "
                "See leaf_counts."
            )
        return self._leaf_masses()

    def _counts(self) -> Confusion:
        return _confusion(self._two_classes(), self._predictions)

    def _costs(self) -> Costs:
        return Costs.of(self._objective(), self._leaf_masses().sum(axis=0).tolist())

    def _shares(self) -> Array:
        return np.array(list(map(self._costs().shares, self._leaf_masses().tolist())))

    def _penalised_risk(self) -> float:
        return self.empirical_risk + self.split_cost * self.n_splits

    def _class_text(self, k: int) -> str:
        if len(self._labels) == 1:
            return f"{'' if k else 'not '}{show(self._labels[0])}"
        return show(self._labels[k])

    def _size_text(self, size: float) -> str:
        if self._total_weight is None:
            return f"{size:,} row{'s' * int(size != 1)}"
        return f"weight {size:,.6g}"

    def _leaf_text(self, leaf: int) -> str:
        size, wrong = self._leaf_masses()[leaf].sum(), self._missed()[leaf].sum()
        form = "," if self._total_weight is None else ",.6g"
        return f"{self._size_text(size)}, {wrong:{form}} wrong"

    def _titles(self) -> list[str]:
        """A column's name stands bare, unless it could be misread."""
        if not self._names:
            return [f"X[:, {j}]" for j in self._columns]
        return [_title(self._names[j]) for j in self._columns]

    def _conditions(self) -> dict[int, Condition]:
        """What sends a row from its parent to each place."""
        found = {}
        for i, place in enumerate(self._places):
            missing_left = self._missing_left[i] if self._learns_missing else None
            k = self._columns.index(self._features[i])
            sides = conditions_of(k, self._directions[i], self._cuts[i], missing_left)
            found[2 * place + 1], found[2 * place + 2] = sides
        return found

    def _model(self) -> RuleModel:
        variables = []
        for j, like, saved in zip(self._columns, self._likes, self._scales, strict=True):
            has_no_order = j in self._unordered and isinstance(saved, np.ndarray)
            scale = unordered(np.asarray(saved)) if has_no_order else load_scale(saved)
            variables.append(Variable(j, like.dtype, scale))
        conditions, is_binary = self._conditions(), len(self._labels) <= 2

        def path(place: int) -> tuple[Condition, ...]:
            return (*path((place - 1) // 2), conditions[place]) if place else ()

        regions = [
            Region(path(place), label_of(k, self._labels) if is_binary else self._labels[k])
            for place, k in zip(self._leaf_places(), self._predictions, strict=True)
        ]
        return RuleModel(
            variables,
            Regions(regions),
            self.n_features,
            self._names,
            self._labels[-1] if is_binary else None,
            takes_missing=self._learns_missing or not self.n_splits,
        )

    def _wheres(self) -> list[str]:
        model, titles = self._model(), self._titles()
        return [rule_text.where(model, region, titles) for region in model.regions]

    def _rule(self) -> str:
        flagged = [where for where, k in zip(self._wheres(), self._predictions, strict=True) if k]
        return ", or ".join(flagged) or ("always" if flagged else "never")

    def _label(self, classes: Array) -> Array:
        if len(self._labels) > 2:
            return self._labels.take(classes)
        return label_rows(classes.view(bool), self._labels)

    def _predict(self, X: Data) -> Array:
        return self._label(self._predictions.take(self._leaves(X)))

    def _leaves(self, X: Data) -> Array:
        if not self.n_splits:
            given = points.read_features(X, "X", self.n_features, self._names, as_query)
            return np.zeros(given[0].n_rows, np.intp)
        model = self._model()
        return self._descend(model, model.read(X, "X")).astype(np.intp)

    def _descend(self, model: RuleModel, columns: Sequence[Column]) -> Array:
        """As `model.locate`, but with one test a split, and no branch on the data."""
        parts = [model._parts(v, c, "X") for v, c in zip(model.variables, columns, strict=True)]
        conditions, leaves = self._conditions(), self._leaf_places()

        def descend(place: int) -> Any:
            if place in leaves:
                return np.uint8(leaves.index(place))
            condition = conditions[2 * place + 2]
            present, missing = parts[condition.k]
            is_right = condition.holds(present) if len(present) else np.zeros(0, bool)
            if missing is not None:
                known, is_right = is_right, np.full(len(missing), condition.or_missing)
                is_right[~missing] = known
            left = descend(2 * place + 1)
            return left + (descend(2 * place + 2) - left) * is_right

        return np.asarray(descend(0))

    def _class_labels(self) -> Array:
        return self._labels

    def _objective(self) -> Objective:
        return objective_of(self.objective)

    def _methods(self) -> tuple[str, ...]:
        is_stump = len(self._labels) <= 2 and not (self._unordered or self._learns_missing)
        if self.max_depth == 1 and is_stump:
            return ("ladder",)
        return ("brackets" if self.max_depth else "binomial",)

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        if self.objective != "error":
            raise NotCertifiable(
                f"A tree has a certificate for plain error only, not for the {self._subject()}. "
                'Use objective="error", or test this tree on fresh rows.'
            )
        if method == "ladder":
            sample = self.errors, n, math.log(self.n_features) - math.log(delta)
            return Limits(ladder_lower(*sample), ladder_upper(*sample), method)
        classes = max(len(self._labels), 2)
        assumptions = (f"the population has only these {classes} classes",) * (classes > 2)
        if method == "binomial":
            upper = bounds.binomial_upper(self.errors, n, delta, size=classes)
            return Limits(0, upper, method, assumptions)
        upper = bounds.tree_upper(
            self.errors,
            n,
            delta,
            features=self.n_features,
            depth=self.max_depth,
            classes=classes,
            unordered=len(self._unordered),
            missing=self._learns_missing,
            rarest_level=None if self._rarest_level is None else int(self._rarest_level),
        )
        return Limits(0, upper, method, assumptions)

    def _check(self) -> None:
        super()._check()
        count = len(self._labels)
        require(0 < count == len(np.unique(self._labels)) <= MAX_CLASSES, "its labels are wrong")
        require(count <= 2 or not isinstance(self.objective, Cost), "its objective is wrong")
        require(0 <= self.max_depth <= MAX_DEPTH, "its depth is out of range")
        require(0 < self.n_features <= 2**53, "it has no features")
        require(len(self._names) in (0, self.n_features), "its feature names are wrong")
        require(0 <= self.split_cost < math.inf, "its split cost is out of range")
        self._check_columns()
        self._check_splits()
        masses, leaves = self._masses, self.n_splits + 1
        dtype = np.int64 if self._total_weight is None else np.float64
        require(len(self._predictions) == leaves, "it lacks a leaf")
        require(len(masses) == leaves * max(count, 2), "it lacks a count")
        require(self._predictions.dtype == np.uint8, "its predictions are wrong")
        require(self._predictions.max() < max(count, 2), "a prediction is unknown")
        require(masses.dtype == dtype and masses.min() >= 0, "a count is wrong")
        require(math.isclose(masses.sum(), self._mass()), "its counts are wrong")
        require(not self._whole_weights or not (masses % 1).any(), "a count is not whole")
        risk = risk_of(self._objective(), self._leaf_masses(), self._predictions)
        require(math.isclose(risk, self.empirical_risk), "its counts and risk disagree")
        require(0 <= self.lower_bound <= self._penalised_risk(), "its lower bound is wrong")
        require(0 <= (self._rarest_level or 0) < math.inf, "its rarest level is out of range")

    def _check_columns(self) -> None:
        for listed in self._columns, self._unordered:
            require(len(set(listed)) == len(listed), "a column is repeated")
            require(all(0 <= j < self.n_features for j in listed), "a split is out of range")
        require(
            0 < len(self._columns) == len(self._likes) == len(self._scales), "it lacks a column"
        )
        for j, like, saved in zip(self._columns, self._likes, self._scales, strict=True):
            scale = load_scale(saved)
            require(not len(like) and lies_on(like, scale), "its levels or zones are wrong")
            has_levels = levels_of(scale) is not None
            require(
                like.dtype.kind == "u" if has_levels else j not in self._unordered,
                "it lacks levels",
            )

    def _check_splits(self) -> None:
        places, parts = self._places, (self._features, self._directions, self._cuts)
        require(all(len(part) == len(places) for part in parts), "it lacks a split")
        require(len(self._missing_left) == len(places) * self._learns_missing, "it lacks a side")
        require(all(0 <= place < 2**self.max_depth - 1 for place in places), "it is too deep")
        require(len(self._leaf_places()) == len(places) + 1, "a split lacks its parent")
        for feature, kind, cut in zip(*parts, strict=True):
            require(feature in self._columns, "a split is out of range")
            k = self._columns.index(feature)
            require(cut.dtype == self._likes[k].dtype, "its splits of one column disagree")
            require(len(cut) == (kind != "missing"), "a split lacks its cut")
            fits = (
                self._learns_missing
                if kind == "missing"
                else (kind == "==") == (feature in self._unordered)
            )
            require(fits, "a split does not suit its column")
            if (levels := levels_of(load_scale(self._scales[k]))) is not None:
                require((cut < len(levels)).all(), "a level is unknown")


def _title(name: Name) -> str:
    is_word = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    return str(name) if is_word and name != "missing" else f"X[{name!r}]"


def _missed(masses: Array, predictions: Array) -> Array:
    """The leaves' masses, with 0 for the class that each predicts."""
    return np.where(np.arange(masses.shape[1]) == predictions[:, None], 0, masses)


def _confusion(masses: Array, predictions: Array) -> Confusion:
    flagged = predictions.view(bool)
    (fp, tp), (tn, fn) = (masses[side].sum(axis=0).tolist() for side in (flagged, ~flagged))
    return Confusion(tp, fp, fn, tn)


def risk_of(objective: Objective, masses: Array, predictions: Array) -> float:
    if masses.shape[1] == 2:
        return float(objective._risk(_confusion(masses, predictions)))
    missed, whole = _missed(masses, predictions).sum(axis=0), masses.sum(axis=0)
    is_plain = objective._label() == "error"
    return float(missed.sum() / whole.sum() if is_plain else (missed / whole).mean())
