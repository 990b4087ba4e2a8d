import threading
from collections.abc import Callable, Hashable
from typing import Any, cast

import cachetools


def remembered[Function: Callable[..., Any]](
    most: int, key: Callable[..., Hashable]
) -> Callable[[Function], Function]:
    """Keeps the last results in this process. Requests for one that is being made wait for it."""
    keeping = cachetools.cached(cachetools.LRUCache(most), key, condition=threading.Condition())
    return cast(Callable[[Function], Function], keeping)
