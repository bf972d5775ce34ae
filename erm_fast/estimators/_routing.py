"""Shares the keywords of a wrapper's `fit` among its model, its splitter and its cut."""

from inspect import Parameter, signature
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from erm_fast._utils.types import Data
from erm_fast.estimators._holdout import is_splitter

#: scikit-learn passes None for these to mean that there are none.
_OPTIONAL = "sample_weight", "groups"


class Routed(NamedTuple):
    model: dict[str, Any]
    splitter: dict[str, Any]
    cut_weights: Data
    groups: Data  #: whichever part they were meant for, since they show which rows are alike


def make_router(wrapper: Any, *, trains: bool) -> Any:
    router, own = MetadataRouter(owner=type(wrapper).__name__), _own_request(wrapper)
    fit = MethodMapping().add(caller="fit", callee="fit")
    if isinstance(own.fit.requests["sample_weight"], str):
        # A parent renames the wrapper's own alias to sample_weight, which the model may want too.
        # It passes on a child's alias as it is.
        router.add(cut=_own_request(wrapper), method_mapping=fit)
        own.fit.add_request(param="sample_weight", alias=False)
    router.add_self_request(own)
    if trains:
        router.add(estimator=wrapper.estimator, method_mapping=fit)
    if is_splitter(wrapper.cv):
        split = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=wrapper.cv, method_mapping=split)
    return router


def _own_request(wrapper: Any) -> Any:
    """A copy of what the cut asks for. The wrapper's own method gives the whole router."""
    return get_routing_for_object(BaseEstimator.get_metadata_routing(wrapper))


def route(wrapper: Any, params: dict[str, Any], *, trains: bool, target: str | None) -> Routed:
    """By request under metadata routing, and otherwise by name. `target` names any guarantee."""
    params = {k: v for k, v in params.items() if v is not None or k not in _OPTIONAL}
    by_request = get_config()["enable_metadata_routing"]
    routed = _by_request(wrapper, params) if by_request else _by_name(wrapper.cv, params, trains)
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


def _by_name(cv: Any, params: dict[str, Any], trains: bool) -> Routed:
    used = _OPTIONAL if is_splitter(cv) else ("sample_weight",)
    if not trains and (unused := sorted(params.keys() - used)):
        raise ValueError(f"{unused[0]} has no effect: a prefit model is not trained. Leave it out.")
    if "groups" in params and not _takes_groups(cv):
        raise ValueError(
            "groups has no effect unless cv is a splitter that keeps each group together, such as "
            "GroupKFold() or GroupShuffleSplit(n_splits=1, test_size=0.25, random_state=0)."
        )
    return Routed(
        model={name: value for name, value in params.items() if name not in _OPTIONAL},
        splitter={name: value for name, value in params.items() if name == "groups"},
        cut_weights=params.get("sample_weight"),
        groups=params.get("groups"),
    )


def _takes_groups(cv: Any) -> bool:
    """Only scikit-learn's own splitters are sure to say so."""
    if not type(cv).__module__.startswith("sklearn."):
        return is_splitter(cv)
    return "groups" in get_routing_for_object(cv).split.requests


def _by_request(wrapper: Any, params: dict[str, Any]) -> Routed:
    routed = process_routing(wrapper, "fit", **params)
    request = _own_request(wrapper).fit.requests["sample_weight"]
    name = request if isinstance(request, str) else "sample_weight"
    splitter = dict(routed.get("splitter", {}).get("split", {}))
    return Routed(
        model=dict(routed.get("estimator", {}).get("fit", {})),
        splitter=splitter,
        cut_weights=None if request is False else params.get(name),
        groups=splitter.get("groups", params.get("groups")),
    )


def _model_weights(model: Any, weights: Data, params: dict[str, Any]) -> dict[str, Any]:
    # A search hands every keyword on to the model inside it.
    while _forwards_weights(model) and hasattr(model, "estimator"):
        model = model.estimator
    if isinstance(model, Pipeline):
        if any(name.endswith("__sample_weight") for name in params):
            return {}
        raise ValueError(
            "sample_weight weighs the cut, but a Pipeline must be told which of its steps to "
            f"weigh. Also pass {_last_step(model)}__sample_weight, or use metadata routing."
        )
    if not (_forwards_weights(model) or "sample_weight" in signature(model.fit).parameters):
        raise ValueError(
            f"{type(model).__name__}.fit takes no sample_weight. To weigh only the cut, train the "
            "model yourself and pass cv='prefit', or use metadata routing with "
            "set_fit_request(sample_weight=True) on this estimator."
        )
    return {"sample_weight": weights}


def _forwards_weights(model: Any) -> bool:
    accepted = signature(model.fit).parameters
    takes_any = any(p.kind is Parameter.VAR_KEYWORD for p in accepted.values())
    return takes_any and "sample_weight" not in accepted


def _last_step(pipeline: Any) -> str:
    name, step = pipeline.steps[-1]
    return f"{name}__{_last_step(step)}" if isinstance(step, Pipeline) else str(name)
