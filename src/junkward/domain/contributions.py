"""The terms of a score's log-odds, and their stored form."""

import math
import struct
from typing import NamedTuple, Self


class Contributions(NamedTuple):
    """Terms that sum to a score's log-odds. A positive term is evidence of spam."""

    baseline: float
    near_duplicate: float
    other_tokens: float
    tokens: list[int]
    token_values: list[float]

    @property
    def log_odds(self) -> float:
        return math.fsum(
            [self.baseline, self.near_duplicate, self.other_tokens, *self.token_values]
        )

    def to_bytes(self) -> bytes:
        scalars = (self.baseline, self.near_duplicate, self.other_tokens)
        count = len(self.tokens)
        return struct.pack(f"<3d{count}I{count}d", *scalars, *self.tokens, *self.token_values)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        count = (len(data) - struct.calcsize("<3d")) // struct.calcsize("<Id")
        baseline, near_duplicate, others, *values = struct.unpack(f"<3d{count}I{count}d", data)
        return cls(baseline, near_duplicate, others, values[:count], values[count:])
