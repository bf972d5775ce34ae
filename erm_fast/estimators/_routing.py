"""Shares the keywords of a wrapper's `fit` among its model, its splitter and its cut."""

from inspect import Parameter, signature
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from erm_fast._utils.caller import warn
from erm_fast._utils.types import Data
from erm_fast.estimators._holdout import is_splitter

#: scikit-learn passes None for these to mean that there are none.
_OPTIONAL = "sample_weight", "groups"


class Routed(NamedTuple):
    model: dict[str, Any]
    splitter: dict[str, Any]
    cut_weights: Data


def make_router(wrapper: Any, *, trains: bool) -> Any:
    router = MetadataRouter(owner=type(wrapper).__name__).add_self_request(wrapper)
    if trains:
        fit = MethodMapping().add(caller="fit", callee="fit")
        router.add(estimator=wrapper.estimator, method_mapping=fit)
    if trains and is_splitter(wrapper.cv):
        split = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=wrapper.cv, method_mapping=split)
    return router


def route(wrapper: Any, params: dict[str, Any], *, trains: bool, target: str | None) -> Routed:
    """By request under metadata routing, and otherwise by name. `target` names any guarantee."""
    params = {k: v for k, v in params.items() if v is not None or k not in _OPTIONAL}
    if not trains and (unused := sorted(params.keys() - {"sample_weight"})):
        raise ValueError(
            f"{unused[0]} has no effect: a prefit model is not trained, and every row is used for "
            "the cut. Leave it out."
        )
    by_request = get_config()["enable_metadata_routing"]
    routed = _by_request(wrapper, params) if by_request else _by_name(wrapper, params)
    if routed.cut_weights is None:
        return routed
    if target:
        raise ValueError(
            f"sample_weight is refused beside {target}: a guarantee counts independent rows. To "
            "weigh only the training, train the model yourself and pass cv='prefit', or use "
            "metadata routing with set_fit_request(sample_weight=False) on this estimator."
        )
    if trains and not by_request:
        routed.model.update(_model_weights(wrapper.estimator, routed.cut_weights, routed.model))
    return routed


def _by_name(wrapper: Any, params: dict[str, Any]) -> Routed:
    if "groups" in params and not is_splitter(wrapper.cv):
        raise ValueError(
            "groups has no effect unless cv is a splitter that keeps each group together, such as "
            "GroupShuffleSplit(n_splits=1, test_size=0.25, random_state=0)."
        )
    return Routed(
        model={name: value for name, value in params.items() if name not in _OPTIONAL},
        splitter={name: value for name, value in params.items() if name == "groups"},
        cut_weights=params.get("sample_weight"),
    )


def _by_request(wrapper: Any, params: dict[str, Any]) -> Routed:
    routed = process_routing(wrapper, "fit", **params)
    # The wrapper's own method gives the router. The base class gives the cut's requests.
    declined = BaseEstimator.get_metadata_routing(wrapper).fit.requests["sample_weight"] is False
    return Routed(
        model=dict(routed.get("estimator", {}).get("fit", {})),
        splitter=dict(routed.get("splitter", {}).get("split", {})),
        cut_weights=None if declined else params.get("sample_weight"),
    )


def _model_weights(model: Any, weights: Data, params: dict[str, Any]) -> dict[str, Any]:
    accepted = signature(model.fit).parameters
    # A search passes on any keyword. A pipeline takes only those that name a step.
    is_pipeline = isinstance(model, Pipeline)
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in accepted.values())
    if "sample_weight" in accepted or (takes_any and not is_pipeline):
        return {"sample_weight": weights}
    if not any(name.endswith("__sample_weight") for name in params):
        remedy = (
            f" To weigh it too, also pass {model.steps[-1][0]}__sample_weight."
            if is_pipeline
            else ""
        )
        warn(
            f"{type(model).__name__}.fit takes no sample_weight, so the weights bear on the cut "
            f"and not on the model.{remedy}"
        )
    return {}
