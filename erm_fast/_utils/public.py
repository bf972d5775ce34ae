"""Makes public objects report their public module, in `help`, tracebacks and pickles."""

import sys
from inspect import isclass, isfunction


def publish(module_name: str) -> None:
    """Set `__module__` on every function and class in a module's `__all__`, and on methods."""
    module = sys.modules[module_name]
    for name in module.__all__:
        item = getattr(module, name)
        members = vars(item).values() if isclass(item) else ()
        for part in (item, *filter(isfunction, members)):
            if (isclass(part) or isfunction(part)) and part.__module__.startswith("erm_fast"):
                part.__module__ = module_name
