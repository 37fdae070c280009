"""Read answers from the terminal."""

import sys
from collections.abc import Sequence

from junkward.cli import output
from junkward.util.errors import UsageError
from junkward.util.text import sanitize_text


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def prompt_text(question: str, default: str = "") -> str:
    suffix = f" [{default}]" if default else ""
    return input(sanitize_text(f"{question}{suffix}: ")).strip() or default


def prompt_choice(question: str, choices: Sequence[str], default: str) -> str:
    while True:
        answer = prompt_text(f"{question} ({'/'.join(choices)})", default).lower()
        if matches := [choice for choice in choices if choice.startswith(answer)]:
            return matches[0]
        output.print_line(f"Type {' or '.join(choices)}, or press Enter for {default}.")


def confirm_action(question: str, *, assume_yes: bool) -> bool:
    if assume_yes:
        return True
    print(sanitize_text(f"{question} (yes/no) [no]: "), end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer and not has_terminal():
        output.print_notice("")
        raise UsageError("Nothing was changed, because there is no terminal. Add --yes to proceed.")
    return answer.strip().lower() in ("y", "yes")
