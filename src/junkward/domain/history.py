"""The record of a decision, a label or an undo, as `log` and the dashboard show it."""

import os
import re
from enum import StrEnum
from typing import NamedTuple

from junkward.domain.choices import Mode, Verdict
from junkward.domain.contributions import Contributions
from junkward.domain.decisions import UNSURE_THRESHOLD, Decision, Disposition, Reason
from junkward.domain.mailboxes import Role

SHORT_ID_LENGTH = 8


class Action(StrEnum):
    """The values are public and stored."""

    KEPT = "kept"
    MOVED = "moved"
    FLAGGED = "flagged"
    WOULD_MOVE = "would move"
    REPORTED = "reported"  # ham that the provider put in Junk, and that was left there
    RESTORED = "rescued"
    UNDONE = "undone"
    LABELED_SPAM = "learnt spam"
    LABELED_HAM = "learnt ham"


LABEL_ACTIONS = (Action.LABELED_SPAM, Action.LABELED_HAM)
CORRECTION_ACTIONS = (*LABEL_ACTIONS, Action.UNDONE)
FILTER_ACTIONS = (Action.MOVED, Action.FLAGGED)
IMPORT_REASONS = (Reason.SEEN_ELSEWHERE, Reason.OLD_MESSAGE, Reason.BEFORE_RESTORE, Reason.IMPORT)
# The evidence that the user put a message in the Inbox.
KEEP_REASONS = (*IMPORT_REASONS, Reason.PROTECTIVE_FLAG, Reason.POSSIBLE_RESTORE, Reason.DUPLICATE)

_JUNK_ACTION_BY_MODE = {
    Mode.MOVE: Action.MOVED,
    Mode.FLAG: Action.FLAGGED,
    Mode.WATCH: Action.WOULD_MOVE,
}
_JUNK_ACTIONS = (*_JUNK_ACTION_BY_MODE.values(), Action.LABELED_SPAM)
# The public values of the JSON key `rule`.
_RULE_TEXT_BY_REASON = {
    Reason.SCORE: "",
    Reason.TOO_FEW_EXAMPLES: "too few lessons",
    Reason.BLOCK_LIST: "on the block list",
    Reason.ALLOW_LIST: "on the allow list",
    Reason.CORRESPONDENT: "you have written to the sender",
    Reason.REPLY: "it replies to your message",
    Reason.OWN_MESSAGE: "it is your own message",
    Reason.HAM_IN_JUNK: "it looks wanted",
    Reason.SEEN_ELSEWHERE: "it was seen in another mailbox",
    Reason.PROTECTIVE_FLAG: "it is answered, flagged, marked as not junk or was moved before",
    Reason.OLD_MESSAGE: "it is dated over three days before the previous sync",
    Reason.POSSIBLE_RESTORE: "you may have taken it out of Junk",
    Reason.DUPLICATE: "your client may have uploaded it again from Junk",
    Reason.BEFORE_RESTORE: "it was filtered before a backup was restored",
    Reason.IMPORT: "imported mail is not classified; `junkward sweep` does that",
    Reason.DELIVERY_FILTER: "filtered at delivery",
    Reason.MOVE_CANCELLED: "the move was called off",
    Reason.OWN_FORWARD: "it is your own forward",
    Reason.UNDO: "",
    Reason.USER_MOVE: "move",
    Reason.USER_FORWARD: "forward",
    Reason.USER_COMMAND: "by hand",
}


class CurrentLabel(StrEnum):
    """What a message counts as, after the lists and the user's corrections. It is public."""

    SPAM = "spam"
    UNSURE = "unsure"
    HAM = "ham"
    BLOCKED = "blocked"
    ALLOWED = "allowed"
    MARKED_SPAM = "marked_spam"
    MARKED_HAM = "marked_ham"


class CurrentLocation(NamedTuple):
    """As of the last sync. Without a name, the message is in no tracked mailbox."""

    mailbox_name: str = ""
    role: Role | None = None
    has_pending_move: bool = False


class HistoryEntry(NamedTuple):
    account_name: str
    message_id: int
    fingerprint: str
    created_at: float
    sender: str
    sender_address: str
    subject: str
    mailbox_name: str
    score: float
    verdict: Verdict
    action: Action
    reason: Reason
    contributions: bytes
    id: int = 0  # set by the store

    @property
    def short_id(self) -> str:
        return self.fingerprint[:SHORT_ID_LENGTH]

    @property
    def message_key(self) -> tuple[int, str]:
        """The id alone is shared by imports, and by the untracked originals of one forward."""
        return self.message_id, self.fingerprint

    @property
    def disposition(self) -> Disposition:
        return Disposition.JUNK if self.action in _JUNK_ACTIONS else Disposition.KEEP

    @property
    def decision(self) -> Decision:
        return Decision(self.verdict, self.disposition, self.reason)

    @property
    def rule_text(self) -> str:
        return get_rule_text(self.reason)


def create_import_entry(
    account_name: str, mailbox_name: str, message_count: int, now: float
) -> HistoryEntry:
    """The entry stands for no tracked message, and has no evidence for either class."""
    return HistoryEntry(
        account_name,
        0,
        os.urandom(16).hex(),
        now,
        "",
        "",
        f"An import of {message_count:,} messages",
        mailbox_name,
        UNSURE_THRESHOLD,
        Verdict.UNSURE,
        Action.KEPT,
        Reason.IMPORT,
        Contributions(0, 0, 0, [], []).to_bytes(),
    )


def select_action(disposition: Disposition, mode: Mode) -> Action:
    return _JUNK_ACTION_BY_MODE[mode] if disposition is Disposition.JUNK else Action.KEPT


def get_rule_text(reason: Reason) -> str:
    return _RULE_TEXT_BY_REASON[reason]


def is_short_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-fA-F]{4,32}", text) is not None
