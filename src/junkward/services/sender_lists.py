"""Edit the allow and block lists."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from junkward.classifier.prior.public_domains import is_shared_domain
from junkward.config.settings import Account, Settings
from junkward.config.writing import ConfigDocument, edit_config
from junkward.domain.contributions import Contributions
from junkward.domain.history import HistoryEntry
from junkward.domain.sender_lists import SenderList, compute_specificity, is_same_entry, parse_entry
from junkward.domain.signals import FORGED_ADDRESS_SIGNALS, get_signal_token
from junkward.mail.domains import is_public_suffix
from junkward.util.errors import UsageError


class ListEntry(NamedTuple):
    sender_list: SenderList
    entry: str
    account_name: str | None  # None if it applies to every account

    def describe_list(self) -> str:
        return f"the {self.sender_list} list" + (
            f" of {self.account_name}" if self.account_name else ""
        )


def get_entries(
    settings: Settings, sender_list: SenderList, account_name: str | None = None
) -> list[ListEntry]:
    """Return the general entries, then those of `account_name` or of every account."""
    owners: list[tuple[str | None, Account | Settings]] = [(None, settings)]
    owners += ((account.name, account) for account in settings.select_accounts(account_name))
    return [
        ListEntry(sender_list, entry, name)
        for name, owner in owners
        for entry in (owner.allow if sender_list is SenderList.ALLOW else owner.block)
    ]


def add_entries(
    path: Path, sender_list: SenderList, texts: Sequence[str], account_name: str | None = None
) -> list[str]:
    """Add all of `texts` or none, and return a sentence for each change."""
    items = [ListEntry(sender_list, parse_entry(text), account_name) for text in texts]
    with edit_config(path) as (document, settings):
        return [line for item in items for line in _add_entry(document, settings, item)]


def remove_entries(
    path: Path, sender_list: SenderList, texts: Sequence[str], account_name: str | None = None
) -> list[str]:
    """Without `account_name`, remove them from the general list and from every account's."""
    with edit_config(path) as (document, settings):
        listed = get_entries(settings, sender_list, account_name)
        lines: list[str] = []
        if account_name is not None:
            listed = [item for item in listed if item.account_name]
        for text in texts:
            # The config accepts entries that `parse_entry` does not.
            matches = _find_matches(listed, text) or _find_matches(listed, parse_entry(text))
            if not matches:
                name = ListEntry(sender_list, text, account_name).describe_list()
                raise UsageError(f"{text} is not on {name}. `junkward {sender_list}` shows it.")
            lines += (_remove_entry(document, item) for item in matches)
    return lines


def may_have_forged_address(entry: HistoryEntry, settings: Settings) -> bool:
    if any(account.is_own_address(entry.sender_address) for account in settings.accounts):
        return True
    tokens = Contributions.from_bytes(entry.contributions).tokens
    return any(get_signal_token(name) in tokens for name in FORGED_ADDRESS_SIGNALS)


def get_sender_entry(entry: HistoryEntry, settings: Settings, *, will_block: bool) -> str:
    """Return the list entry that a message's id stands for."""
    if not (address := entry.sender_address):
        raise UsageError(f"{entry.short_id} has no sender address. Give an address or a domain.")
    if will_block and may_have_forged_address(entry, settings):
        raise UsageError(
            f"{entry.short_id} may have forged the address {address}, so a block would junk the "
            f"mail of its real owner. To block it anyway, give the address instead of the id."
        )
    return address


def _add_entry(document: ConfigDocument, settings: Settings, item: ListEntry) -> Iterator[str]:
    sender_list, entry, account_name = item
    for other in _find_matches(get_entries(settings, sender_list.opposite, account_name), entry):
        if account_name is None or other.account_name:
            yield _remove_entry(document, other)
        elif sender_list is SenderList.BLOCK:  # of two equal entries, the allow entry applies
            raise UsageError(
                f"{entry} is allowed for every account, which overrides a block for one. "
                "Remove it from the allow list first."
            )
    if document.add_entry(sender_list, entry, account_name):
        yield f"Added {entry} to {item.describe_list()}."
    else:
        yield f"{entry} is already on {item.describe_list()}."
    own_addresses = [
        a for account in settings.select_accounts(account_name) for a in account.own_addresses
    ]
    domain = entry.lstrip(".")
    if sender_list is SenderList.ALLOW:
        if entry in own_addresses:
            yield "That has no effect on your own address, which spam often forges."
    elif any(compute_specificity([entry], address) for address in own_addresses):
        yield "Take care: that also junks mail from your own address."
    elif "@" not in entry and (is_shared_domain(domain) or is_public_suffix(domain)):
        yield f"Take care: many unrelated senders have addresses under {domain}."


def _remove_entry(document: ConfigDocument, item: ListEntry) -> str:
    document.remove_entry(*item)
    return f"Removed {item.entry} from {item.describe_list()}."


def _find_matches(items: Sequence[ListEntry], entry: str) -> list[ListEntry]:
    return [item for item in items if is_same_entry(item.entry, entry)]
