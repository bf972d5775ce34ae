"""Lists the public interface. To pin more: python -m tests.public_api > tests/public_api.txt"""

import dataclasses
import importlib
import inspect

MODULES = ["", ".bounds", ".losses", ".simulate", ".plot", ".estimators"]


def public_names():
    """(qualified name, object) for everything in a module's __all__."""
    for suffix in MODULES:
        module = importlib.import_module(f"erm_fast{suffix}")
        for name in module.__all__:
            if not inspect.ismodule(item := getattr(module, name)):
                yield f"{suffix}.{name}".lstrip("."), item


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def _members(name, kind):
    fields = (
        [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )
    yield from (f"{name}.{field}" for field in fields if not field.startswith("_"))
    for member, item in inspect.getmembers(kind):
        function = item.fget if isinstance(item, property) else item
        ours = inspect.isfunction(function) and function.__module__.startswith("erm_fast")
        is_result = hasattr(kind, "to_dict") or name in ("losses.Loss", "simulate.Experiment")
        if ours and (not member.startswith("_") or (member == "__init__" and not is_result)):
            yield f"{name}.{member}{_signature(item) if function is item else ''}"


def lines():
    for name, item in public_names():
        yield f"{name}{_signature(item) if inspect.isfunction(item) else ''}"
        if inspect.isclass(item):
            yield from _members(name, item)


if __name__ == "__main__":
    print(*lines(), sep="\n")
