"""Lines, tables, CSV, logging and progress. All text passes through `sanitize_text`."""

import io
import json
import logging
import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any, TextIO

from junkward.util.files import open_private_file
from junkward.util.text import escape_spreadsheet_cell, sanitize_text

_ANSI_COLOR_BY_TEXT = {"spam": 31, "fault": 31, "unsure": 33, "note": 33, "ham": 32, "ok": 32}
_MIN_PROGRESS_TOTAL = 20


class _SingleLineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.exc_info = None
        return sanitize_text(super().format(record))


def configure_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # under pythonw
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    configure_logging(logging.StreamHandler(), logging.WARNING, "junkward: %(message)s")


def discard_stream(stream: TextIO) -> None:
    """Call it after a failed write, or the flush at exit would replace the exit status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def configure_logging(handler: logging.Handler, level: int, log_format: str) -> None:
    """Emit only junkward's own records, because libraries log message bodies and tokens."""
    handler.setFormatter(_SingleLineFormatter(log_format, "%Y-%m-%d %H:%M:%S"))
    logging.getLogger().handlers = [logging.NullHandler()]
    logger = logging.getLogger("junkward")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)


def print_line(text: str = "") -> None:
    print(sanitize_text(text), flush=True)


def print_lines(text: str) -> None:
    for line in text.splitlines():
        print_line(line)


def print_wrapped(text: str, prefix: str = "") -> None:
    """Wrap only for a terminal, so that a pipe gets one line."""
    if not sys.stdout.isatty():
        print_line(prefix + text)
        return
    import textwrap

    width = max(40, shutil.get_terminal_size().columns - 1)
    indent = " " * len(prefix)
    print_lines(textwrap.fill(text, width, initial_indent=prefix, subsequent_indent=indent))


def print_notice(text: str) -> None:
    print(sanitize_text(text), file=sys.stderr, flush=True)


def print_error(text: str) -> None:
    for line in f"junkward: {text}".split("\n"):
        print_notice(line)


def print_json(items: Iterable[Any]) -> None:
    sys.stdout.writelines(json.dumps(item) + "\n" for item in items)


def colorize_text(text: str) -> str:
    color = _ANSI_COLOR_BY_TEXT.get(text.strip())
    if color and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        return f"\x1b[{color}m{text}\x1b[0m"
    return text


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A heading that starts with `>` right-aligns."""
    lines = [[heading.lstrip(">") for heading in headings]]
    lines += ([sanitize_text(cell) for cell in row] for row in rows)
    widths = [max(map(_measure_width, column)) for column in zip(*lines, strict=True)]
    for index, line in enumerate(lines):
        cells = []
        for heading, text, width in zip(headings, line, widths, strict=True):
            cell = text.rjust(width) if heading.startswith(">") else _pad_cell(text, width)
            cells.append(colorize_text(cell) if index and heading in ("verdict", "") else cell)
        if any(line):
            print("  ".join(cells).rstrip())


def _measure_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # deferred, because importing it takes 40 ms

    return int(wcswidth(text))


def _pad_cell(text: str, width: int) -> str:
    return text + " " * (width - _measure_width(text))


def write_csv(path: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    import csv

    with (
        nullcontext(sys.stdout)
        if path == "-"
        else open(path, "w", encoding="utf-8", newline="", opener=open_private_file)
    ) as file:
        writer = csv.writer(file)
        writer.writerow(headings)
        writer.writerows(
            [escape_spreadsheet_cell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )


class ProgressBar:
    """A progress callback. It stays hidden for a small job."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._bar: Any = None

    def __call__(self, completed_count: int, remaining_count: int) -> None:
        total = completed_count + remaining_count
        if self._bar is None and total >= _MIN_PROGRESS_TOTAL:
            from tqdm import tqdm

            tqdm.monitor_interval = 0
            self._bar = tqdm(
                desc=sanitize_text(self._title), total=total, unit=" messages", mininterval=0
            )
        if self._bar is not None:
            self._bar.total = self._bar.n + total
            self._bar.update(completed_count)
            if not remaining_count:
                self._bar.close()
                self._bar = None


def create_progress_bar(title: str) -> ProgressBar | None:
    return ProgressBar(title) if sys.stderr.isatty() else None
