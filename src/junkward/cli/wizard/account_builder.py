"""The account that `setup` is building, and the prompts for its missing values."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from junkward.cli import output
from junkward.cli.prompts import has_terminal, prompt_text
from junkward.config.loading import read_config
from junkward.config.paths import Paths
from junkward.config.schema import is_valid_address
from junkward.config.settings import Account, Settings
from junkward.config.writing import ConfigDocument
from junkward.util.errors import JunkwardError, UsageError

# Each is both the destination of a flag and a key of config.toml.
_FLAG_KEYS = ("user", "host", "port", "security", "junk_folder", "password_command", "oauth_url")
_PATH_FLAG_KEYS = ("ca_file", "password_file")


class AccountBuilder:
    """`values` has the keys to write to the config. None removes a key."""

    def __init__(self, options: Namespace, paths: Paths, settings: Settings) -> None:
        self.options, self.paths = options, paths
        self.is_interactive = has_terminal() and not options.yes
        named = settings.find_account(options.name)
        self.address = self._get_address(options.address or (named and named.user) or options.user)
        matches = (item for item in settings.accounts if self.address.lower() in item.own_addresses)
        self.existing = named if options.name else next(matches, None)
        self.values: dict[str, Any] = {}
        if self.existing:
            self.values["name"] = self.existing.name
            if self.existing.security == "starttls" and options.port:
                self.values["security"] = None  # the new port may use implicit TLS
        else:
            self.values["name"] = options.name or _choose_name(self.address, settings)
            self.values["user"] = self.address
        self.values |= _get_flag_values(options)

    def build_account(self) -> Account:
        """Return the account as it would be saved, validated like any config."""
        path = self.paths.config_file
        document = ConfigDocument(read_config(path))
        document.merge_account(self.values)
        return document.parse_settings(path).select_accounts(self.values["name"].strip())[0]

    def prompt_value(self, question: str, flag: str, default: str = "") -> str:
        if not self.is_interactive:
            raise UsageError(f"setup needs {flag}, or a terminal. See `junkward setup --help`.")
        return prompt_text(question, default)

    def print_or_raise(self, error: JunkwardError) -> None:
        if not self.is_interactive:
            raise error
        text = str(error).replace(" with `junkward setup`", "")
        output.print_lines(text.replace(f"{self.paths.config_file}: ", ""))

    def _get_address(self, preset: str | None) -> str:
        while True:
            address = (preset or self.prompt_value("Your mail address", "--address")).strip()
            is_login_name = preset and not self.options.address
            if is_login_name or is_valid_address(address):
                return address
            message = f"{address!r} is not a mail address. Type it in full, as in me@example.org."
            self.print_or_raise(UsageError(message))
            preset = None


def _get_flag_values(options: Namespace) -> dict[str, Any]:
    values = {key: value for key in _FLAG_KEYS if (value := getattr(options, key))}
    for key in _PATH_FLAG_KEYS:
        if path := getattr(options, key):
            values[key] = str(Path(path).expanduser().absolute())
    if options.password_command or options.password_file:
        return {"password_command": None, "password_file": None} | values
    return values


def _choose_name(address: str, settings: Settings) -> str:
    name = address.rpartition("@")[2].partition(".")[0].lower()
    return address if settings.find_account(name) else name
