"""Tell a user who never opens a terminal, through a digest, about a failure or a hold."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from junkward.config.settings import Account, Settings
from junkward.domain.choices import DigestFrequency, Mode
from junkward.domain.holds import describe_holds
from junkward.imap.client import ImapClient
from junkward.imap.errors import CommandRejectedError
from junkward.reasons.digest import Digest, format_failure_alert, format_hold_alert
from junkward.storage.account_store import AccountStore
from junkward.storage.health import Health, HealthFile
from junkward.sync.digest import upload_digest
from junkward.util.durations import DAY, HOUR, WEEK
from junkward.util.errors import JunkwardError

log = logging.getLogger(__name__)

ALERT_DELAY_SECONDS, ALERT_RETRY_SECONDS, ALERT_REPEAT_SECONDS = DAY, HOUR, WEEK


class FailureMonitor:
    def __init__(self, directory: Path, settings: Settings, account: Account) -> None:
        self._file = HealthFile(directory, account.name)
        self._account_name, self._may_alert = account.name, _may_alert(settings, account)

    def record_outcome(
        self, error_message: str, now: float, *, is_failing: bool, is_reachable: bool = True
    ) -> None:
        health = self._file.read_health()._replace(error_message=error_message)
        if is_reachable and not 0 < health.failing_since <= now:
            health = Health(error_message, now, now + ALERT_DELAY_SECONDS)
        self._file.write_health(health if is_failing else Health())

    def upload_alert_if_due(
        self, upload_alert: Callable[[Digest], None], cause: str, now: float
    ) -> None:
        health = self._file.read_health()
        if not self._may_alert or not 0 < health.next_alert_at <= now:
            return
        self._file.write_health(health._replace(next_alert_at=now + ALERT_RETRY_SECONDS))
        try:
            upload_alert(format_failure_alert(self._account_name, cause, health.failing_since))
        except (JunkwardError, OSError) as error:
            log.warning("%s: the alert cannot be uploaded. %s", self._account_name, error)
        else:
            self._file.write_health(health._replace(next_alert_at=now + ALERT_REPEAT_SECONDS))


def upload_hold_alert_if_due(
    client: ImapClient, store: AccountStore, settings: Settings, account: Account, now: float
) -> None:
    held = store.messages.find_held_messages()
    if bool(held) == store.account.get_state().has_hold_alert:
        return
    with suppress(CommandRejectedError):  # the next cycle retries
        if held and _may_alert(settings, account):
            upload_digest(client, store, account, format_hold_alert(describe_holds(held)), now)
        store.account.set_hold_alert(is_uploaded=bool(held))


def _may_alert(settings: Settings, account: Account) -> bool:
    return settings.digest_frequency is not DigestFrequency.OFF and account.mode is not Mode.WATCH
