"""Return freed heap memory to the operating system."""

import ctypes
import gc
import sys
from contextlib import suppress


def release_memory() -> None:
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # only glibc has malloc_trim, and only glibc needs it
            ctypes.CDLL(None).malloc_trim(0)
