"""Assign each mailbox a role, from its special-use attributes or its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from junkward.config.settings import Account
from junkward.domain import flags
from junkward.domain.choices import Mode
from junkward.domain.mailboxes import INBOX, Role
from junkward.imap.client import ImapClient, Namespaces
from junkward.imap.mailbox_names import ROLE_BY_NAME, normalize_name
from junkward.imap.responses import MailboxListEntry
from junkward.util.errors import UsageError
from junkward.util.text import sanitize_text

_ROLE_BY_ATTRIBUTE = {
    "\\junk": Role.JUNK,
    "\\spam": Role.JUNK,
    "\\sent": Role.SENT,
    "\\trash": Role.TRASH,
    "\\archive": Role.ARCHIVE,
    "\\all": Role.ALL,
    "\\drafts": Role.IGNORED,
    "\\flagged": Role.IGNORED,
    "\\important": Role.IGNORED,
    "\\snoozed": Role.IGNORED,
    "\\scheduled": Role.IGNORED,
}
_ROOT_PREFIXES = ("inbox", "mail", "[gmail]", "[google mail]")
# A mailbox such as "Old spam" contains no ham, but is not where the user reports spam either.
_SPAM_WORD = re.compile(r"(?<!not )(?<!non )\b(?:spam|junk|phishing)\b")


@dataclass(frozen=True)
class MailboxRoles:
    by_name: dict[str, Role]  # without the ignored mailboxes
    junk_name: str  # the target of spam, which may not exist yet
    error_message: str = ""  # an error that does not stop filtering
    warning_messages: tuple[str, ...] = ()
    ignored_names: frozenset[str] = frozenset()

    @property
    def has_junk(self) -> bool:
        return self.junk_name in self.by_name

    def has_role(self, role: Role) -> bool:
        return role in self.by_name.values()


def discover_mailbox_roles(client: ImapClient, account: Account) -> MailboxRoles:
    """Also select the Inbox, because on Microsoft a successful login does not prove access."""
    roles = assign_mailbox_roles(*client.list_mailboxes(), account)
    is_flag_mode = account.mode is Mode.FLAG
    client.select_by_name(INBOX, writable=is_flag_mode)
    if is_flag_mode and not client.supports_keyword(flags.JUNK):
        raise UsageError(
            f'{account.host} stores no keywords, so mode = "flag" cannot work there. '
            f'Set mode to "move" or "watch" for {account.name}.'
        )
    return roles


def assign_mailbox_roles(
    entries: Sequence[MailboxListEntry], namespaces: Namespaces, account: Account
) -> MailboxRoles:
    special_use = {
        entry.name: _ROLE_BY_ATTRIBUTE[attribute]
        for entry in entries
        for attribute in sorted(entry.attributes & _ROLE_BY_ATTRIBUTE.keys())
    }
    selectable = [e for e in entries if e.attributes.isdisjoint({"\\noselect", "\\nonexistent"})]
    roles = {INBOX: Role.INBOX}
    for entry in selectable:
        if entry.name.upper() != INBOX:
            is_shared = entry.name.startswith(namespaces.shared_prefixes)
            roles[entry.name] = Role.IGNORED if is_shared else _infer_role(entry, special_use)
    warning_messages = _apply_overrides(roles, entries, namespaces, account)
    if account.junk_mailbox:
        junk_name = _resolve_name(account.junk_mailbox, "junk_folder", selectable, namespaces)
        if junk_name == INBOX or special_use.get(junk_name) in (Role.SENT, Role.ALL):
            raise UsageError(f"junk_folder cannot be {junk_name}. Name the mailbox for spam.")
        roles[junk_name] = Role.JUNK
    else:
        candidates = sorted(name for name, role in roles.items() if role is Role.JUNK)
        default_name = f"{namespaces.personal_prefix}Junk"
        junk_name = min(candidates, key=lambda name: name not in special_use, default=default_name)
    if roles.get(junk_name, Role.JUNK) is not Role.JUNK:
        raise UsageError(
            f"{junk_name} is in ignore_folders or trash_folder, and there is no other mailbox for "
            "spam. Remove it from that setting, or set junk_folder."
        )
    error_message = ""
    for configured in account.watched_mailboxes:
        try:
            name = _resolve_name(configured, "watch_folders", selectable, namespaces)
        except UsageError as error:
            error_message = f"{error} The other mailboxes are still filtered."
            continue
        if roles[name] in (Role.JUNK, Role.SENT, Role.TRASH, Role.ALL):
            message = f"{configured!r} is a {roles[name]} mailbox. Remove it from watch_folders."
            raise UsageError(message)
        roles[name] = Role.INBOX
    by_name: dict[str, Role] = {n: role for n, role in roles.items() if role is not Role.IGNORED}
    ignored_names = frozenset(roles.keys() - by_name.keys())
    return MailboxRoles(by_name, junk_name, error_message, warning_messages, ignored_names)


def _apply_overrides(
    roles: dict[str, Role],
    entries: Sequence[MailboxListEntry],
    namespaces: Namespaces,
    account: Account,
) -> tuple[str, ...]:
    """Give each named mailbox, and those below it, its role. Return the names' errors."""
    overrides = [(name, "ignore_folders", Role.IGNORED) for name in account.ignored_mailboxes]
    if account.trash_mailbox:
        overrides.append((account.trash_mailbox, "trash_folder", Role.TRASH))
    warning_messages = []
    for configured, setting_key, role in overrides:
        try:
            name = _resolve_name(configured, setting_key, entries, namespaces)
        except UsageError as error:
            warning_messages.append(str(error))
            continue
        if name == INBOX:
            raise UsageError(f"{setting_key} cannot name the Inbox. Remove it from that setting.")
        for entry in entries:
            is_below = entry.separator and entry.name.startswith(name + entry.separator)
            if entry.name in roles and (entry.name == name or is_below):
                roles[entry.name] = role
    return tuple(warning_messages)


def _infer_role(entry: MailboxListEntry, special_use: Mapping[str, Role]) -> Role:
    if entry.name in special_use:
        return special_use[entry.name]
    path = entry.name.split(entry.separator) if entry.separator else [entry.name]
    for depth in range(1, len(path)):
        parent_role = special_use.get(entry.separator.join(path[:depth]))
        if parent_role and parent_role is not Role.ARCHIVE:
            return Role.TRASH if parent_role is Role.TRASH else Role.IGNORED
    names = list(map(normalize_name, path))
    top_name, *child_names = names[1:] if len(names) > 1 and names[0] in _ROOT_PREFIXES else names
    role = ROLE_BY_NAME.get(top_name)
    if role and (not child_names or role is Role.TRASH):
        return role
    if role is Role.ARCHIVE:  # as in Archives/2026
        return Role.IGNORED if any(map(_excludes_ham, child_names)) else role
    return Role.IGNORED if role or any(map(_excludes_ham, names)) else Role.USER


def _excludes_ham(name: str) -> bool:
    """Apply at any depth, as in Old/Sent. Views exist only at the top, so Work/Tasks has ham."""
    is_special = ROLE_BY_NAME.get(name) in (Role.JUNK, Role.SENT, Role.TRASH) or name == "drafts"
    return is_special or bool(_SPAM_WORD.search(name))


def _resolve_name(
    configured: str, setting_key: str, entries: Sequence[MailboxListEntry], namespaces: Namespaces
) -> str:
    if configured.upper() == INBOX:
        return INBOX
    for normalize in (str, str.casefold):
        for entry in entries:
            path = configured.replace("/", entry.separator or "/")
            variants = (configured, path, namespaces.personal_prefix + path)
            if normalize(entry.name) in map(normalize, variants):
                return entry.name
    names = ", ".join(sorted(sanitize_text(entry.name) for entry in entries))
    raise UsageError(
        f"The server has no mailbox named {configured!r}. Create it, or set {setting_key} to one "
        f"of: {names}."
    )
