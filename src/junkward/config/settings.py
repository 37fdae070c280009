"""The settings and their defaults. `schema.py` maps the keys of config.toml to these fields."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from junkward.domain.choices import AuthMethod, DigestFrequency, Mode, Security, ThresholdPreset
from junkward.domain.decisions import Policy
from junkward.domain.labels import SHARED_MODEL
from junkward.util.errors import UsageError

DEFAULT_PORTS = {Security.TLS: 993, Security.STARTTLS: 143, Security.NONE: 143}
DEFAULT_DASHBOARD_PORT = 8465


@dataclass(frozen=True, kw_only=True)
class Account:
    name: str = ""
    user: str = ""
    host: str = ""
    port: int = 0
    security: Security = Security.TLS
    ca_file: Path | None = None
    password_command: str = ""
    password_file: Path | None = None
    auth: AuthMethod = AuthMethod.PASSWORD
    client_id: str = ""
    client_secret: str = ""
    oauth_url: str = ""
    junk_mailbox: str = ""
    trash_mailbox: str = ""
    ignored_mailboxes: tuple[str, ...] = ()
    authserv_id: str = ""
    mode: Mode = Mode.MOVE
    poll_seconds: float = 300
    addresses: tuple[str, ...] = ()
    spam_address: str = ""
    ham_address: str = ""
    watched_mailboxes: tuple[str, ...] = ()
    has_own_model: bool = False
    restore_from_junk: bool = False
    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()

    @property
    def login(self) -> str:
        return f"{self.user} at {self.host}"

    @property
    def model_name(self) -> str:
        return f"account-{self.name}" if self.has_own_model else SHARED_MODEL

    @property
    def own_addresses(self) -> tuple[str, ...]:
        return tuple(address.lower() for address in (*self.addresses, self.user) if "@" in address)

    def is_own_address(self, address: str) -> bool:
        local_part, _, domain = address.rpartition("@")
        untagged_address = f"{local_part.partition('+')[0]}@{domain}"
        return not {address, untagged_address}.isdisjoint(self.own_addresses)

    def get_training_addresses(self) -> dict[str, bool]:
        """Map each address that accepts training forwards to whether it labels them spam."""
        is_spam_by_address: dict[str, bool] = {}
        for tag, configured in (("spam", self.spam_address), ("ham", self.ham_address)):
            defaults = [address.replace("@", f"+{tag}@") for address in self.own_addresses]
            addresses = [configured.lower()] if configured else defaults
            is_spam_by_address |= dict.fromkeys(addresses, tag == "spam")
        return is_spam_by_address


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    """The settings of the spamd server."""

    is_in_daemon: bool = False
    socket_path: Path | None = None
    port: int = 0
    host: str = "127.0.0.1"
    allow_tell: bool = False


class FileVersion(NamedTuple):
    modified_at_ns: int = 0
    size: int = 0
    inode: int = 0


@dataclass(frozen=True, kw_only=True)
class Settings:
    accounts: tuple[Account, ...] = ()
    threshold_preset: ThresholdPreset = ThresholdPreset.NORMAL
    digest_frequency: DigestFrequency = DigestFrequency.WEEKLY
    history_days: int = 90
    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    server: ServerSettings = ServerSettings()
    has_dashboard: bool = False  # in the daemon
    dashboard_port: int = DEFAULT_DASHBOARD_PORT
    file_version: FileVersion = field(default=FileVersion(), compare=False)

    @property
    def model_names(self) -> list[str]:
        return sorted({SHARED_MODEL, *(account.model_name for account in self.accounts)})

    def get_policy(self, account: Account) -> Policy:
        return Policy(self.threshold_preset, self.allow + account.allow, self.block + account.block)

    def find_account(self, name: str) -> Account | None:
        return next((account for account in self.accounts if account.name == name), None)

    def find_account_by_user(self, user: str) -> Account | None:
        """`user` is an account's name, login or address, or the part before the @ of only one."""
        if named := self.find_account(user):
            return named
        lowercase = user.lower()
        for account in self.accounts:
            if lowercase == account.user.lower() or account.is_own_address(lowercase):
                return account
        local_part_matches = [
            account
            for account in self.accounts
            if any(address.startswith(f"{lowercase}@") for address in account.own_addresses)
        ]
        return local_part_matches[0] if len(local_part_matches) == 1 else None

    def get_default_account(self, name: str | None) -> Account:
        """Return the account whose rules apply to mail in files: `name`, or else the first."""
        return next(iter(self.select_accounts(name)), Account())

    def select_accounts(self, name: str | None) -> tuple[Account, ...]:
        """Return the account called `name`, or all accounts if `name` is None."""
        if name is None:
            return self.accounts
        if account := self.find_account(name):
            return (account,)
        names = ", ".join(account.name for account in self.accounts) or "none is set up"
        raise UsageError(f"There is no account named {name!r}. Choose from: {names}.")
