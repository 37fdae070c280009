"""Sanitize untrusted text for display, and format numbers."""

import time

from junkward.util.durations import DAY, HOUR, MINUTE


def sanitize_text(text: str, max_length: int = 0) -> str:
    """Return one line without control, escape or bidi characters, truncated to `max_length`."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return text[: max_length - 1] + "…" if 0 < max_length < len(text) else text


def escape_spreadsheet_cell(text: str) -> str:
    """Return `text` in a form that a spreadsheet does not evaluate as a formula."""
    text = sanitize_text(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_age(timestamp: float) -> str:
    age_seconds = max(0, time.time() - timestamp)
    for unit, unit_seconds in (("day", DAY), ("hour", HOUR), ("minute", MINUTE)):
        if age_seconds >= unit_seconds:
            return f"{format_count(int(age_seconds // unit_seconds), unit)} ago"
    return "just now"


def format_time(timestamp: float) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(timestamp))
