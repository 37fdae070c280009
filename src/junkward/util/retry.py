"""Exponential backoff, and bisection of a rejected batch."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Error = TypeVar("Error", bound=Exception)


class Backoff(NamedTuple):
    min_seconds: float
    max_seconds: float

    def compute_delay(self, failure_count: int) -> float:
        """Double the delay with each failure. Jitter keeps accounts from retrying together."""
        delay: float = min(self.min_seconds * 2 ** min(failure_count - 1, 20), self.max_seconds)
        return delay * random.uniform(0.75, 1)  # noqa: S311


def process_with_bisection(
    process_batch: Callable[[Sequence[Item]], None], batch: Sequence[Item], error_type: type[Error]
) -> Iterator[tuple[Item, Error]]:
    """Call `process_batch`, halving `batch` on `error_type`. Yield each item that fails alone.

    It is breadth-first, so a caller that stops early has processed most of the other items.
    """
    queue = deque([batch])
    while queue:
        items = queue.popleft()
        try:
            process_batch(items)
        except error_type as error:
            if len(items) == 1:
                yield items[0], error
            else:
                queue += items[: len(items) // 2], items[len(items) // 2 :]
