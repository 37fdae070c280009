"""Read and validate config.toml, reporting all of its validation issues together."""

import ipaddress
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from junkward.config.providers import find_preset_by_address
from junkward.config.schema import (
    ACCOUNT_SETTINGS,
    GENERAL_SETTINGS,
    SERVER_SETTINGS,
    Setting,
    suggest_name,
)
from junkward.config.settings import DEFAULT_PORTS, Account, FileVersion, ServerSettings, Settings
from junkward.domain.choices import AuthMethod, Security
from junkward.util.errors import UsageError

MAX_CONFIG_BYTES = 1 << 20

_SAMPLE_CONFIG = """\
    [[account]]
    name = "home"
    user = "me@example.org"
    host = "imap.example.org"
    password_command = "pass show mail"
"""
_HOST = re.compile(r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-fA-F:]*::?[0-9a-fA-F]*:[0-9a-fA-F]+")


class ValidationIssue(NamedTuple):
    key: str
    message: str
    account: str | int | None = None  # its name, or else its position

    def format_issue(self, path: Path) -> str:
        scope = "" if self.account is None else f"account {self.account!r}, "
        return f"{path}: {scope}{self.key}: {self.message}.".replace("?.", "?")


class ConfigError(UsageError):
    """`descriptions` has one line per error. `sample` is a valid config to show after them."""

    def __init__(self, *descriptions: str, sample: str = "") -> None:
        super().__init__("\n".join([*descriptions, "", sample] if sample else descriptions))
        self.descriptions, self.sample = descriptions, sample


def load_settings(path: Path, *, require_account: bool = False) -> Settings:
    """Return the settings in `path`, or the defaults if it does not exist."""
    file_version = get_file_version(path)  # first, so that no later change is missed
    settings = parse_settings(read_config(path), path)
    if require_account and not (settings.accounts or settings.server.is_in_daemon):
        raise ConfigError(
            f"No account is set up. Run `junkward setup` in a terminal, or write {path}:",
            sample=_SAMPLE_CONFIG,
        )
    return replace(settings, file_version=file_version)


def get_file_version(path: Path) -> FileVersion:
    try:
        status = path.stat()
    except OSError:
        return FileVersion()
    return FileVersion(status.st_mtime_ns, status.st_size, status.st_ino)


def read_config(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path} is over 1 MiB, so it is probably not a config. Replace it.")
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def parse_settings(text: str, path: Path) -> Settings:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"{path} is not valid TOML: {error}. A string takes straight quotes, as in "
            """name = "home"; a Windows path takes single quotes, as in 'C:\\ca.pem'."""
        ) from error
    tables = document.pop("account", [])
    general_values, issues = _parse_table(document, GENERAL_SETTINGS, path.parent)
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        message = "start each account with [[account]], in double brackets"
        issues.insert(0, ValidationIssue("account", message))
        tables = []
    accounts: list[Account] = []
    for position, table in enumerate(tables, 1):
        values, account_issues = _parse_table(table, ACCOUNT_SETTINGS, path.parent)
        account = _apply_defaults(Account(**values))
        invalid_keys = {issue.key for issue in account_issues}
        account_issues += [
            ValidationIssue(key, message)
            for key, message in _validate_account(account, accounts)
            if key not in invalid_keys
        ]
        issues += [issue._replace(account=table.get("name", position)) for issue in account_issues]
        accounts.append(account)
    if issues:
        raise ConfigError(*(issue.format_issue(path) for issue in issues))
    server_fields = general_values.keys() & {item.field_name for item in SERVER_SETTINGS.values()}
    server = ServerSettings(**{name: general_values.pop(name) for name in server_fields})
    return Settings(accounts=tuple(accounts), server=server, **general_values)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _parse_table(
    table: Mapping[str, Any], schema: Mapping[str, Setting], directory: Path
) -> tuple[dict[str, Any], list[ValidationIssue]]:
    """Return the valid values by field name. Relative paths start at `directory`."""
    values, issues = {}, []
    for key, raw_value in table.items():
        if key not in schema:
            issues.append(ValidationIssue(key, _describe_unknown_key(key, schema)))
            continue
        try:
            value = schema[key].parse_value(raw_value)
        except ValueError as error:
            issues.append(ValidationIssue(key, str(error)))
        else:
            values[schema[key].field_name] = directory / value if isinstance(value, Path) else value
    return values, issues


def _describe_unknown_key(key: str, schema: Mapping[str, Setting]) -> str:
    if key.lower() in ("password", "pass", "passwd"):
        return "a password never goes in this file. Run `junkward setup`, or set password_command"
    if key in ACCOUNT_SETTINGS:
        return "this belongs under an [[account]] line"
    if key in GENERAL_SETTINGS:
        return "this belongs at the top, above the first [[account]] line"
    names = [*schema, "account"] if schema is GENERAL_SETTINGS else schema
    return f"there is no such setting{suggest_name(key, names, 0.5) or '; see docs/settings.md'}"


def _apply_defaults(account: Account) -> Account:
    preset = None if account.host else find_preset_by_address(account.user)
    host = preset.host if preset else account.host
    return replace(account, host=host, port=account.port or DEFAULT_PORTS[account.security])


def _validate_account(account: Account, previous: Sequence[Account]) -> Iterator[tuple[str, str]]:
    """Yield the key and message of each missing value and each conflict between values."""
    for key, value in (("name", account.name), ("user", account.user)):
        if not value:
            yield key, "it is missing"
    if account.name and any(account.name == other.name for other in previous):
        yield "name", "another account has the same name. Give each a unique one"
    elif any((account.login, account.port) == (other.login, other.port) for other in previous):
        yield "user", "this account is listed twice. Remove one"
    if not account.host:
        yield "host", "it is missing, and this provider is not built in. Name its IMAP server"
    elif not _HOST.fullmatch(account.host):
        yield "host", "give only the host name, such as imap.example.org, and any port as port"
    elif account.security is Security.NONE and not is_loopback(account.host):
        yield "security", '"none" would send the password unencrypted, so it is only for localhost'
    if account.ca_file and not account.ca_file.is_file():
        yield "ca_file", f"{account.ca_file} does not exist"
    if account.password_command and account.password_file:
        yield "password_file", "set either this or password_command"
    if account.auth is not AuthMethod.PASSWORD and not account.client_id:
        yield "client_id", "OAuth2 requires one; docs/providers.md says how to get it"
    if account.oauth_url and not account.oauth_url.startswith("https://"):
        yield "oauth_url", "it must start with https://"
    if account.spam_address and account.spam_address.lower() == account.ham_address.lower():
        yield "ham_address", "it must differ from spam_address"
    training_addresses = {"spam_address": account.spam_address, "ham_address": account.ham_address}
    for key, address in training_addresses.items():
        if address.lower() in account.own_addresses:
            yield key, "it must differ from your own address, or all mail to yourself would train"
