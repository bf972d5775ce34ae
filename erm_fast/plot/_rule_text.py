"""A fitted rule in words, under the names of its axes, for a legend."""

from collections.abc import Sequence
from itertools import compress

from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import Affine, Regions, RuleModel
from erm_fast._results.rule_text import phrases, where
from erm_fast._utils.types import Array
from erm_fast._values.scales import one_value

_MAX_REGIONS = 3
_LINE_LENGTH = 70


def flagged_regions(model: RuleModel, pair: Array) -> list[bool]:
    """Whether each predicts the fit's positive label, or else that of y's labels, `pair`."""
    assert isinstance(model.form, Regions)
    label = model.positive_label
    return model.form.predicting(pair[-1:] if label is None else one_value(label))


def rule_text(model: RuleModel, names: Sequence[str], pair: Array) -> str:
    """Thresholds are given in full, and coefficients to six digits. `pair` holds y's labels."""
    label = pair[-1] if model.positive_label is None else model.positive_label
    if isinstance(model.form, Affine):
        *terms, last = _terms(model.form, names)
        return _wrap(f"predict {label} when", *terms, f"{last} >= 0")
    regions = list(compress(model.regions, flagged_regions(model, pair)))
    if not regions or not regions[0].conditions:
        return f"{'always' if regions else 'never'} predict {label}"
    ranges = [phrases(model, region, names) for region in regions[:_MAX_REGIONS]]
    if len(regions) > _MAX_REGIONS:
        ranges[-1] = [f"in {len(regions) - _MAX_REGIONS + 1:,} more ranges"]
    return "\n".join(
        _wrap("or" if i else f"predict {label} when", first, *(f"and {other}" for other in others))
        for i, (first, *others) in enumerate(ranges)
    )


def regression_text(fit: Fit, model: RuleModel, name: str, target: str) -> str:
    if isinstance(line := model.form, Affine):
        loss = f"(least {fit._measure().objective} loss)"
        return _wrap(f"{target} =", *_terms(line, [name]), loss)
    parts = [(region.value, where(model, region, [name])) for region in model.regions]
    texts = [f"{value:.6g} {f'when {text},' if text else 'otherwise,'}" for value, text in parts]
    return _wrap(f"{target} =", *texts).removesuffix(",")


def _terms(line: Affine, names: Sequence[str]) -> list[str]:
    terms = zip(line.coef.tolist(), names, strict=True)
    rest = [f"{'-' if coef < 0 else '+'} {abs(coef):.6g} × {name}" for coef, name in terms]
    return [f"{line.intercept:.6g}", *rest]


def _wrap(first: str, *phrases: str) -> str:
    """A line is broken only between phrases."""
    lines = [first]
    for phrase in phrases:
        if len(lines[-1]) + len(phrase) < _LINE_LENGTH:
            lines[-1] += f" {phrase}"
        else:
            lines.append(f"    {phrase}")
    return "\n".join(lines)
