"""Weights of evidence for every column of a table."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from erm_fast._inputs.adapters.dispatch import open_frame
from erm_fast._inputs.column import Column, Name
from erm_fast._inputs.reading import as_given, read_query, read_table
from erm_fast._inputs.target import choose_pair, standard_pair
from erm_fast._learners.bins.events import named_pair
from erm_fast._learners.bins.fit import fit_bins
from erm_fast._learners.bins.options import check_counts_flag, read_options
from erm_fast._learners.bins.reading import Levels, list_codes, read_binned
from erm_fast._learners.bins.steps import SHAPES, Shape
from erm_fast._results.sql import SqlColumns, column_names
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import family_of
from erm_fast.estimators._arguments import read_sample_weight
from erm_fast.estimators._base import BinaryEstimator

_ONE_SIDED = "increasing", "decreasing", "peak", "valley"


class WoEEncoder(OneToOneFeatureMixin, TransformerMixin, BinaryEstimator):  # type: ignore[misc]
    """Bins each column with `fit_bins`, and replaces each value by its bin's weight of evidence.

    It takes a pandas or polars frame, an Arrow table or an array, of numbers, times, categories
    and text, with missing values. Column names are kept, and `set_output` is supported. What was
    never seen becomes 0. Rows of X and y are paired by position.

    Parameters
    ----------
    cuts : dict, optional
        Your own cuts, as a list for each column that it names. Those columns are not searched.
    max_bins, min_bin_size, grid, delta, weights_are_counts, n_threads
        As for `fit_bins`. Each column has its own gate at `delta`.
    shape : str or dict
        For every column that has an order; or a dict by column, where the rest are "monotone".
    special : list or dict
        Codes, each for every column of its kind (numbers, text or times); or a dict of lists by
        column.
    min_level_size : float or int, optional
        As for `fit_bins`, for every column without an order.
    pos_label : optional
        The event's label. By default it is the greater of the two, as elsewhere in scikit-learn.
        A shape other than "monotone" and "auto" needs it, unless y is bool, {0, 1} or {-1, 1}.

    Attributes
    ----------
    fits_ : list of BinFit
        In the order of the columns.
    iv_ : array
        The information value of each column.

    Examples
    --------
    >>> X = [[age, "rent" if age < 40 else "own"] for age in range(20, 80)]
    >>> encoder = WoEEncoder().fit(X, [age < 40 for age, _ in X])
    >>> [fit.labels for fit in encoder.fits_]
    [('< 40', '>= 40'), ('own', 'rent')]
    >>> encoder.transform([[25, "boat"]]).round(2)
    array([[-4.11,  0.  ]])
    """

    _RESULT = "iv_"
    __metadata_request__fit: ClassVar = {"sample_weight": None}

    def __init__(
        self,
        *,
        cuts: Mapping[Any, Data] | None = None,
        max_bins: int = 8,
        min_bin_size: float | None = None,
        shape: Shape | Mapping[Any, Shape] = "monotone",
        grid: int | None = 100,
        delta: float | None = 0.05,
        special: Data = (),
        min_level_size: float | None = None,
        weights_are_counts: bool | None = None,
        pos_label: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.cuts = cuts
        self.max_bins = max_bins
        self.min_bin_size = min_bin_size
        self.shape = shape
        self.grid = grid
        self.delta = delta
        self.special = special
        self.min_level_size = min_level_size
        self.weights_are_counts = weights_are_counts
        self.pos_label = pos_label
        self.n_threads = n_threads

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"cuts": None, "weights_are_counts": None, **state})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        # The only tag by which to say that y has two classes.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def fit(self, X: Data, y: Data, **params: Data) -> Self:
        """Choose each column's bins.

        Parameters
        ----------
        X
            The table.
        y
            Labels of two classes.
        **params
            Only `sample_weight`. It is not in the signature, where scikit-learn would take it to
            mean repeated rows: here `weights_are_counts` says whether it does.
        """
        weights = params.pop("sample_weight", None)
        if params:
            raise TypeError(f"fit takes no parameter but sample_weight; got {', '.join(params)}.")
        self._forget()
        columns, names = self._columns(X, reset=True)
        positive = self._positives(self._read_classes(y), self.pos_label, self._one_sided())
        weights = read_sample_weight(weights, len(positive))
        check_counts_flag(self.weights_are_counts, weights is not None)
        shared = {name: getattr(self, name) for name in ("weights_are_counts", "n_threads")}
        fits, pair = [], named_pair(choose_pair(self.classes_, self._event()))
        for x, name, options in zip(columns, names, self._options(columns, names), strict=True):
            with _naming(name):
                fit = fit_bins(x, positive, sample_weight=weights, **shared, **options)
            fits.append(replace(fit, _pair=pair))
        self.fits_ = fits
        self.iv_ = np.array([fit.iv for fit in fits])
        return self

    def transform(self, X: Data) -> Array:
        """The weight of evidence of every value.

        Parameters
        ----------
        X
            A table with the columns that were fitted.
        """
        check_is_fitted(self)
        columns, names = self._columns(X, reset=False)
        result = np.empty((columns[0].n_rows, len(columns)), order="F")
        for j, (fit, x, name) in enumerate(zip(self.fits_, columns, names, strict=True)):
            with _naming(name):
                result[:, j] = fit.transform(x)
        return result

    def to_sql(self, dialect: str | None = None, *, columns: SqlColumns = None) -> dict[str, str]:
        """For each column, by its name in the database, one SQL expression that equals `transform`.

        Parameters
        ----------
        dialect
            "duckdb", "postgres", "sqlite" or another that sqlglot knows. None is standard SQL.
        columns
            The columns' names in the database, if X had none or had others: a list of them all,
            or a dict by fitted name.

        Examples
        --------
        >>> encoder = WoEEncoder().fit([[age] for age in range(20, 80)], [0] * 30 + [1] * 30)
        >>> encoder.to_sql("sqlite", columns=["age"])
        {'age': 'CASE WHEN `age` IS NULL THEN 0.0 WHEN `age` < 50 THEN 4.11... ELSE -4.11... END'}
        """
        check_is_fitted(self)
        width = len(self.fits_)
        fitted = self._column_names or getattr(self, "feature_names_in_", [None] * width)
        names, found = column_names(fitted, range(width), columns, dialect), {}
        for fit, name in zip(self.fits_, names, strict=True):
            with _naming(name):
                found[name] = fit.to_sql(dialect, columns=name)
        return found

    def _one_sided(self) -> str | None:
        """Names a shape that would turn over if the classes changed places."""
        shapes = self.shape.values() if isinstance(self.shape, Mapping) else [self.shape]
        return next((f"shape={shape!r}" for shape in shapes if shape in _ONE_SIDED), None)

    def _event(self) -> Any:
        """The `pos_label` that `fit_bins` would need."""
        is_named = self.pos_label is not None or standard_pair(self.classes_) is None
        return self._pair[1] if is_named else None

    def _columns(self, X: Data, *, reset: bool) -> tuple[Sequence[Column], tuple[Name, ...]]:
        """Each in its own type, since one array would round numbers or turn them to text."""
        table: Data = open_frame(X, "X")
        if table is None:
            X = np.array(X, object) if isinstance(X, list | tuple) else X
            checked = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            table = X if isinstance(X, np.ma.MaskedArray) else checked
        columns, names = read_table(table, "X", as_given)
        validate_data(self, X, reset=reset, skip_check_array=True)
        if names:
            self._check_column_names(names, reset=reset)
        return columns, names or tuple(range(len(columns)))

    def _options(self, columns: Sequence[Column], names: tuple[Name, ...]) -> list[dict[str, Any]]:
        """The keywords of each column's fit."""
        if not isinstance(self.cuts, Mapping | None):
            raise TypeError(
                f"cuts must be a dict by column, such as {{'age': [30, 50]}}; got {self.cuts!r}."
            )
        for option in ("cuts", "shape", "special"):
            given = getattr(self, option)
            if isinstance(given, Mapping) and (unknown := [k for k in given if k not in names]):
                raise ValueError(f"{option} names {unknown[0]!r}, which is not a column of X.")
        shapes = self.shape if isinstance(self.shape, Mapping) else {}
        if not isinstance(self.shape, Mapping):
            check_choice("shape", self.shape, SHAPES)
        special = self.special if isinstance(self.special, Mapping) else {}
        codes = [] if isinstance(self.special, Mapping) else list_codes(self.special)
        kinds = [family_of(read_query([code], "special").by_value().values) for code in codes]
        search = {n: getattr(self, n) for n in ("max_bins", "min_bin_size", "grid", "delta")}
        cuts = {name: given for name, given in (self.cuts or {}).items() if given is not None}
        if both := [name for name in cuts if name in shapes]:
            raise ValueError(f"shape has no effect on the column {both[0]!r}, which has cuts.")
        if cuts.keys() == set(names):
            shape = "monotone" if isinstance(self.shape, Mapping) else self.shape
            idle = read_options(**search, shape=shape, min_level_size=self.min_level_size)
            idle.refuse_beside_cuts()
        found, seen = [], set()
        for x, name in zip(columns, names, strict=True):
            options = {**search, "special": special.get(name, ())}
            # Reading text is slow, so it is done twice only for an option that depends on it.
            if codes or self.shape != "monotone" or self.min_level_size is not None:
                with _naming(name):
                    column = read_binned(x)
                if isinstance(column, Levels) and not column.is_ordered:
                    options["min_level_size"] = self.min_level_size
                elif isinstance(self.shape, str):
                    options["shape"] = self.shape
                if codes:
                    seen.add(kind := _kind_of(column))
                    options["special"] = [c for c, k in zip(codes, kinds, strict=True) if k == kind]
            if name in cuts:
                options = {"cuts": cuts[name], "special": options["special"]}
            found.append(options | ({"shape": shapes[name]} if name in shapes else {}))
        for code, kind in zip(codes, kinds, strict=True):
            if not seen & {kind, None}:
                raise ValueError(f"special holds {code!r}, but no column of X holds {kind}.")
        return found


def _kind_of(column: Column | Levels) -> str | None:
    like = column.names if isinstance(column, Levels) else column
    return None if like.is_blank() else family_of(like.values)


@contextlib.contextmanager
def _naming(column: Name) -> Iterator[None]:
    """Say which column an error is about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In X's column {column!r}: {error}") from error
