"""Edit config.toml, preserving the user's formatting and comments."""

import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Comment, InlineTable, Item

from junkward.config.loading import ConfigError, parse_settings, read_config
from junkward.config.settings import Settings
from junkward.domain.sender_lists import is_same_entry
from junkward.util.files import create_private_directory, write_atomically
from junkward.util.locks import create_lock

_NEW_CONFIG = """\
# junkward's settings. A running junkward reloads changes; `junkward doctor` checks them.

# caution = "normal"          # "cautious" moves less and "bold" more
# digest = "weekly"           # a summary of what went to Junk: "weekly", "daily" or "off"
# dashboard = true            # serve the dashboard while junkward runs
# allow = ["example.org"]     # never junk these addresses, domains or list:LIST-IDs
# block = ["ads@example.com"] # always junk these
"""
_COMMENTS = {
    "mode": '"move" spam to Junk, "flag" it as $Junk, or "watch" and change nothing',
    "password_command": "its first line of output is the password",
    "password_file": "readable by you alone",
}
_COMMENTED_SETTINGS = (
    'junk_folder = "Spam"        # found from the server if left out',
    'ignore_folders = ["Old"]    # never read these, or train on them',
    'watch_folders = ["Lists"]   # filter these as well as the Inbox',
    "rescue_from_junk = true     # restore ham that the provider put in Junk",
)

AccountValues = Mapping[str, str | int | list[str] | None]


class ConfigDocument:
    """The text of a config. An `account_name` of None stands for the general settings."""

    def __init__(self, text: str) -> None:
        self._document = tomlkit.parse(text if text.strip() else _NEW_CONFIG)

    def format_text(self) -> str:
        return tomlkit.dumps(self._document)

    def parse_settings(self, path: Path) -> Settings:
        return parse_settings(self.format_text(), path)

    def get_account_names(self) -> list[str]:
        return [_get_name(table) for table in self._document.get("account", ())]

    def get_value(self, key: str, account_name: str | None = None) -> Any:
        return self._get_table(account_name).get(key)

    def set_value(self, key: str, value: object, account_name: str | None = None) -> None:
        """None removes the key."""
        _set_value(self._get_table(account_name), key, value)

    def merge_account(self, values: AccountValues) -> None:
        """Add the account, or update the one of that name."""
        is_new = values["name"] not in self.get_account_names()
        table = tomlkit.table() if is_new else self._get_table(str(values["name"]))
        for key, value in values.items():
            _set_value(table, key, value)
        if is_new:
            for line in _COMMENTED_SETTINGS:
                table.add(tomlkit.comment(line))
            self._document.setdefault("account", tomlkit.aot()).append(table)

    def remove_account(self, name: str) -> None:
        accounts: Any = self._document["account"]
        index = self.get_account_names().index(name)
        if isinstance(accounts, AoT) and index + 1 < len(accounts):
            # tomlkit puts the comment above the next account at the end of this one.
            body, trivia = accounts[index].value.body, accounts[index + 1].trivia
            comments = (
                item.as_string() for _, item in body[_find_comment_start(body, len(body)) :]
            )
            trivia.indent = "".join(["\n", *comments, trivia.indent])
        del accounts[index]

    def add_entry(self, key: str, entry: str, account_name: str | None) -> bool:
        """Append to a list. Return False if it already has `entry`."""
        if (entries := self.get_value(key, account_name)) is None:
            self.set_value(key, [entry], account_name)
        elif any(is_same_entry(item, entry) for item in entries):
            return False
        else:
            entries.append(entry)
        return True

    def remove_entry(self, key: str, entry: str, account_name: str | None) -> bool:
        """Return False if the list does not have `entry`."""
        entries = self.get_value(key, account_name) or []
        indices = [index for index, item in enumerate(entries) if is_same_entry(item, entry)]
        for index in reversed(indices):
            del entries[index]
        return bool(indices)

    def _get_table(self, account_name: str | None) -> Any:
        if account_name is None:
            return self._document
        accounts: Any = self._document["account"]
        return accounts[self.get_account_names().index(account_name)]


@contextmanager
def edit_config(path: Path) -> Iterator[tuple[ConfigDocument, Settings]]:
    """Yield the config and its settings under a lock, then save it if it changed and is valid."""
    create_private_directory(path.parent)
    with create_lock(path.parent, "config"):
        text = read_config(path)
        settings, document = parse_settings(text, path), ConfigDocument(text)
        unchanged_text = document.format_text()
        yield document, settings
        if document.format_text() != unchanged_text:
            document.parse_settings(path)
            write_config(path, document.format_text())


def write_config(path: Path, text: str) -> None:
    check_config_writable(path)
    has_crlf = path.exists() and b"\r\n" in path.read_bytes()
    # Resolved, so that a config that is a symbolic link stays one.
    with write_atomically(path.resolve()) as file:
        file.write(text.replace("\n", "\r\n" if has_crlf else "\n").encode())


def check_config_writable(path: Path) -> None:
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise ConfigError(f"{path} is read-only, so nothing was changed. Make it writable first.")


def save_account(path: Path, values: AccountValues) -> None:
    with edit_config(path) as (document, _):
        document.merge_account(values)


def _get_name(table: Any) -> str:
    return str(table.get("name", "")).strip()


def _set_value(table: Any, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    elif key not in table and not isinstance(table, InlineTable):
        item = tomlkit.item(value)
        _insert_item(table, str(key), item.comment(_COMMENTS[key]) if key in _COMMENTS else item)
    elif table.get(key) != value:
        table[key] = value


def _insert_item(table: Any, key: str, item: Item) -> None:
    """Insert it after the last key. tomlkit would put it below the next account's comment."""
    container = table if isinstance(table, Container) else table.value
    body = container.body
    end = next((i for i, (_, value) in enumerate(body) if isinstance(value, AoT)), len(body))
    key_indices = [index for index, (name, _) in enumerate(body[:end]) if name]
    index = key_indices[-1] + 1 if key_indices else _find_comment_start(body, end)
    if index == len(body):
        table[key] = item
    else:
        container._insert_at(index, key, item)
        dict.__setitem__(table, key, item)


def _find_comment_start(body: Sequence[tuple[object, Item]], end: int) -> int:
    """Return the index of the comments that precede `end` with no blank line between."""
    while end and isinstance(body[end - 1][1], Comment):
        end -= 1
    return end
