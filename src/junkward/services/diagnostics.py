"""The checks of `doctor`. Their names are public."""

from collections.abc import Iterator
from contextlib import closing
from enum import StrEnum
from typing import NamedTuple

from junkward.config.credentials import read_password
from junkward.config.paths import Paths
from junkward.config.settings import Account, Settings
from junkward.domain.choices import AuthMethod, Security
from junkward.domain.mailboxes import Role
from junkward.filtering.model_cache import ModelCache
from junkward.imap.client import ImapClient
from junkward.imap.login import connect_account
from junkward.imap.roles import MailboxRoles, discover_mailbox_roles
from junkward.services.autostart import create_service_manager
from junkward.services.status import get_status
from junkward.storage.database import Database
from junkward.storage.repair import check_integrity
from junkward.util.errors import JunkwardError

_CONSEQUENCE_BY_MISSING_EXTENSION = {
    "MOVE": "spam is copied, and the original is then removed",
    "UIDPLUS": "if MOVE is missing too, a moved original stays, flagged as deleted",
    "IDLE": "new mail waits for the next poll; lower poll_seconds to shorten that",
}


class Severity(StrEnum):
    """The values are public."""

    OK = "ok"
    NOTE = "note"
    ERROR = "fault"


class Finding(NamedTuple):
    severity: Severity
    check_name: str
    detail: str


def run_checks(paths: Paths, settings: Settings, account_name: str | None) -> Iterator[Finding]:
    yield Finding(Severity.OK, "config", str(paths.config_file))
    for account in settings.select_accounts(account_name):
        for finding in _check_account(account, paths):
            yield finding._replace(check_name=f"{account.name}: {finding.check_name}")
    try:
        yield from _check_state(paths, settings)
    except JunkwardError as error:
        yield Finding(Severity.ERROR, "store", str(error))


def _check_account(account: Account, paths: Paths) -> Iterator[Finding]:
    check = "TLS"
    try:
        ImapClient(account).close()
        is_plain = account.security is Security.NONE
        tls_state = "not used, on loopback" if is_plain else "the certificate is trusted"
        yield Finding(Severity.OK, check, f"{account.host}:{account.port} responds; {tls_state}")
        check, password = "secret", None
        if account.auth is AuthMethod.PASSWORD:
            password = read_password(account)
            yield Finding(Severity.OK, check, "the password can be read")
        check = "sign-in"
        with closing(connect_account(account, paths.state_directory, password)) as client:
            yield Finding(Severity.OK, check, f"logged in as {account.user}")
            for name, consequence in _CONSEQUENCE_BY_MISSING_EXTENSION.items():
                if client.has_capability(name):
                    yield Finding(Severity.OK, "extensions", name)
                else:
                    yield Finding(Severity.NOTE, "extensions", f"no {name}: {consequence}")
            check = "folders"
            yield from _check_roles(discover_mailbox_roles(client, account), check)
    except JunkwardError as error:
        yield Finding(Severity.ERROR, check, str(error))


def _check_roles(roles: MailboxRoles, check: str) -> Iterator[Finding]:
    if roles.error_message:
        yield Finding(Severity.ERROR, check, roles.error_message)
    yield from (Finding(Severity.NOTE, check, message) for message in roles.warning_messages)
    if roles.has_junk:
        yield Finding(Severity.OK, check, f"spam goes to {roles.junk_name}")
    else:
        detail = (
            f"there is no Junk mailbox; move mode creates {roles.junk_name}, or set junk_folder"
        )
        yield Finding(Severity.NOTE, check, detail)
    if not roles.has_role(Role.SENT):
        detail = "there is no Sent mailbox, so forwards label nothing; create one named Sent"
        yield Finding(Severity.NOTE, check, detail)


def _check_state(paths: Paths, settings: Settings) -> Iterator[Finding]:
    database = Database(paths.state_directory, create=False)
    if not check_integrity(paths.state_directory):
        raise JunkwardError(f"{database.path} is damaged. Run `junkward repair`.")
    report = get_status(database, settings)
    for name in sorted({account.model_name for account in settings.accounts}):
        counts = ModelCache(database, name).get_scorer().example_counts
        detail = f"{counts.spam:,} spam and {counts.ham:,} ham."
        if shortfall := counts.describe_shortfall():
            remediation = "Move spam to Junk and file ham, or use `junkward train`."
            yield Finding(Severity.NOTE, "lessons", f"{detail} {shortfall} {remediation}")
        else:
            yield Finding(Severity.OK, "lessons", detail)
    # The account checks have just retested these.
    past_errors = {f"{status.account.name}: {status.error_message}" for status in report.accounts}
    for error in report.errors:
        yield Finding(Severity.NOTE if error in past_errors else Severity.ERROR, "last run", error)
    manager = create_service_manager(paths)
    if not manager.definition_path.exists():
        detail = "not installed. `junkward service install` starts junkward at login."
        yield Finding(Severity.NOTE, "service", detail)
    elif report.is_daemon_running and manager.is_active():
        yield Finding(Severity.OK, "service", "installed and running")
    else:
        detail = "it is installed but not running. Run `junkward service install` again."
        yield Finding(Severity.ERROR, "service", detail)
