"""The keys of config.toml, each with its field and parser. A parser raises ValueError."""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from junkward.domain.choices import AuthMethod, DigestFrequency, Mode, Security, ThresholdPreset

Parser = Callable[[Any], Any]

_LIST_ENTRY = re.compile(r"(?:list:)?[^\s<>,;*]+")
_ADDRESS = re.compile(r"[^\s@<>]+@(?:[\w-]{1,63}\.)*[\w-]{1,63}")


class Setting(NamedTuple):
    field_name: str
    parse_value: Parser


def is_valid_address(text: str) -> bool:
    return _ADDRESS.fullmatch(text) is not None


def suggest_name(word: str, names: Iterable[str], min_similarity: float = 0.6) -> str:
    from difflib import get_close_matches

    matches = get_close_matches(word.lower()[:100], list(names), 1, min_similarity)
    return f". Did you mean {matches[0]}?" if matches else ""


def _parse_command(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("it must be a string in quotes")
    return value.strip()


def _parse_text(value: Any) -> str:
    text = _parse_command(value)
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("it contains a control character. Put a backslash in 'single quotes'")
    return text


def _parse_address(value: Any) -> str:
    if not is_valid_address(address := _parse_text(value)):
        raise ValueError(f"{address!r} is not a mail address")
    return address


def _parse_host(value: Any) -> str:
    if not (host := _parse_text(value)):
        raise ValueError('give an address, such as "127.0.0.1"')
    return host


def _parse_path(value: Any) -> Path:
    return Path(_parse_text(value)).expanduser()


def _parse_boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("it must be true or false")
    return value


def _parse_list(value: Any, parse_item: Parser = _parse_text) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise ValueError('it must be a list, such as ["one", "two"]')
    return tuple(map(parse_item, value))


def _parse_sender_list(value: Any) -> tuple[str, ...]:
    entries = _parse_list(value)
    if invalid := [repr(entry) for entry in entries if not _LIST_ENTRY.fullmatch(entry)]:
        raise ValueError(f"give one address, domain or list:LIST-ID each, not {', '.join(invalid)}")
    return entries


def _create_number_parser(minimum: float, maximum: float, *, is_integer: bool = True) -> Parser:
    def parse_number(value: Any) -> Any:
        if type(value) not in ((int,) if is_integer else (int, float)):
            raise ValueError(f"it must be {'an integer' if is_integer else 'a number'}")
        if not minimum <= value <= maximum:
            raise ValueError(f"it must be from {minimum} to {maximum}")
        return value

    return parse_number


def _create_choice_parser(choices: type[StrEnum]) -> Parser:
    def parse_choice(value: Any) -> StrEnum:
        value = value.strip().lower() if isinstance(value, str) else value
        if value not in list(choices):
            names = ", ".join(f'"{choice}"' for choice in choices)
            raise ValueError(f"{value!r} is not one of {names}{suggest_name(str(value), choices)}")
        return choices(value)

    return parse_choice


def _parse_digest_frequency(value: Any) -> Any:
    return _create_choice_parser(DigestFrequency)("off" if value is False else value)


SERVER_SETTINGS = {
    "serve": Setting("is_in_daemon", _parse_boolean),
    "serve_socket": Setting("socket_path", _parse_path),
    "serve_port": Setting("port", _create_number_parser(1, 65535)),
    "serve_host": Setting("host", _parse_host),
    "serve_allow_tell": Setting("allow_tell", _parse_boolean),
}
GENERAL_SETTINGS = {
    **SERVER_SETTINGS,
    "caution": Setting("threshold_preset", _create_choice_parser(ThresholdPreset)),
    "digest": Setting("digest_frequency", _parse_digest_frequency),
    "dashboard": Setting("has_dashboard", _parse_boolean),
    "dashboard_port": Setting("dashboard_port", _create_number_parser(1, 65535)),
    "history_days": Setting("history_days", _create_number_parser(1, 3650)),
    "allow": Setting("allow", _parse_sender_list),
    "block": Setting("block", _parse_sender_list),
}
ACCOUNT_SETTINGS = {
    "name": Setting("name", _parse_text),
    "user": Setting("user", _parse_text),
    "host": Setting("host", _parse_text),
    "port": Setting("port", _create_number_parser(1, 65535)),
    "security": Setting("security", _create_choice_parser(Security)),
    "ca_file": Setting("ca_file", _parse_path),
    "password_command": Setting("password_command", _parse_command),
    "password_file": Setting("password_file", _parse_path),
    "auth": Setting("auth", _create_choice_parser(AuthMethod)),
    "client_id": Setting("client_id", _parse_text),
    "client_secret": Setting("client_secret", _parse_text),
    "oauth_url": Setting("oauth_url", _parse_text),
    "authserv_id": Setting("authserv_id", _parse_text),
    "junk_folder": Setting("junk_mailbox", _parse_text),
    "trash_folder": Setting("trash_mailbox", _parse_text),
    "ignore_folders": Setting("ignored_mailboxes", _parse_list),
    "mode": Setting("mode", _create_choice_parser(Mode)),
    "poll_seconds": Setting("poll_seconds", _create_number_parser(0.1, 86400, is_integer=False)),
    "addresses": Setting("addresses", lambda value: _parse_list(value, _parse_address)),
    "spam_address": Setting("spam_address", _parse_address),
    "ham_address": Setting("ham_address", _parse_address),
    "watch_folders": Setting("watched_mailboxes", _parse_list),
    "own_model": Setting("has_own_model", _parse_boolean),
    "rescue_from_junk": Setting("restore_from_junk", _parse_boolean),
    "allow": Setting("allow", _parse_sender_list),
    "block": Setting("block", _parse_sender_list),
}
