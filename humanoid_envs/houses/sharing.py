"""One copy of each large, read-only array, however many robots use it."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, cast


def shared[Function: Callable[..., Any]](latest: int) -> Callable[[Function], Function]:
    """A cache that keeps the `latest` results, and any older one for as long as something still holds it."""

    def decorate(function: Function) -> Function:
        in_use: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()

        @functools.lru_cache(maxsize=latest)
        @functools.wraps(function)
        def cached(*arguments: Any, **named: Any) -> Any:
            key = arguments, *named.items()
            if (result := in_use.get(key)) is None:
                result = in_use[key] = function(*arguments, **named)
            return result

        return cast(Function, cached)

    return decorate
