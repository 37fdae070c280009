"""What happened to a message, where it is now, and the deciding cause."""

from collections.abc import Mapping
from typing import NamedTuple

from junkward.domain.choices import Verdict
from junkward.domain.contributions import Contributions
from junkward.domain.decisions import Decision, Disposition, Reason
from junkward.domain.history import (
    CORRECTION_ACTIONS,
    KEEP_REASONS,
    Action,
    CurrentLabel,
    CurrentLocation,
    HistoryEntry,
)
from junkward.domain.mailboxes import INBOX, Role
from junkward.reasons.evidence import Factor, describe_evidence
from junkward.util.text import sanitize_text

_CAUSE_BY_REASON = {
    Reason.TOO_FEW_EXAMPLES: "junkward had seen too little of your mail to decide.",
    Reason.BLOCK_LIST: "The sender is on your block list.",
    Reason.ALLOW_LIST: "The sender is on your allow list.",
    Reason.CORRESPONDENT: "You have written to this sender.",
    Reason.REPLY: "It replies to a message that you sent.",
    Reason.OWN_MESSAGE: "It is your own message.",
    Reason.HAM_IN_JUNK: "It does not look like spam.",
    Reason.SEEN_ELSEWHERE: "It was in another mailbox too, so you may have put it there.",
    Reason.PROTECTIVE_FLAG: "It is answered, flagged, or was taken out of Junk before.",
    Reason.OLD_MESSAGE: "It was already days old, so you may have put it there.",
    Reason.POSSIBLE_RESTORE: "You may have taken it out of Junk.",
    Reason.DUPLICATE: "Your mail program may have copied it out of Junk.",
    Reason.IMPORT: "Imported mail is not filtered. `junkward sweep` looks for spam in it.",
    Reason.BEFORE_RESTORE: "It arrived before you restored a backup, and was filtered then.",
    Reason.MOVE_CANCELLED: "You acted on it, or changed the mode, before it could be moved.",
    Reason.OWN_FORWARD: "It is your own forward to junkward.",
    Reason.UNDO: "junkward does not move it again.",
    Reason.USER_MOVE: "junkward learned from your move.",
    Reason.USER_FORWARD: "junkward learned from your forward.",
    Reason.USER_COMMAND: "junkward learned from that.",
}
# With these, the content is still worth showing, although it did not decide.
_SCORED_REASONS = {
    *(Reason.CORRESPONDENT, Reason.REPLY, Reason.HAM_IN_JUNK, Reason.MOVE_CANCELLED),
    *KEEP_REASONS,
} - {Reason.IMPORT}
# `{mailbox}` is where the message was at the time.
_OUTCOME_BY_ACTION = {
    Action.KEPT: "Kept in {mailbox}.",
    Action.MOVED: "Moved to Junk.",
    Action.FLAGGED: "Flagged as spam in {mailbox}.",
    Action.WOULD_MOVE: "Left in {mailbox}, but it would be moved to Junk.",
    Action.REPORTED: "Your provider put it in Junk, and junkward left it there.",
    Action.RESTORED: "Your provider put it in Junk, and junkward moved it to the Inbox.",
    Action.UNDONE: "You undid its move to Junk.",
    Action.LABELED_SPAM: "You marked it as spam.",
    Action.LABELED_HAM: "You marked it as not spam.",
}
_CORRECTION_BY_LABEL = {
    CurrentLabel.MARKED_SPAM: _OUTCOME_BY_ACTION[Action.LABELED_SPAM],
    CurrentLabel.MARKED_HAM: _OUTCOME_BY_ACTION[Action.LABELED_HAM],
}


class Description(NamedTuple):
    action: str
    cause: str
    factors: list[Factor]
    present_state: str = ""  # empty if `action` implies it

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [self.action, self.present_state, self.cause]))


def describe_decision(
    decision: Decision, contributions: Contributions, token_texts: Mapping[int, str]
) -> Description:
    """Describe the decision on a message that is in no mailbox."""
    if decision.disposition is Disposition.JUNK:
        outcome = "It would be moved to Junk."
    else:
        outcome = f"It would stay in the Inbox{_qualify_keeping(decision)}."
    return Description(outcome, *_describe_cause(decision, contributions, token_texts))


def describe_entry(
    entry: HistoryEntry,
    contributions: Contributions,
    token_texts: Mapping[int, str] | None,
    label: CurrentLabel,
    location: CurrentLocation,
) -> Description:
    cause, factors = _describe_cause(entry.decision, contributions, token_texts)
    sentences = []
    if is_corrected := label in _CORRECTION_BY_LABEL and entry.action not in CORRECTION_ACTIONS:
        sentences.append(_CORRECTION_BY_LABEL[label])
    if entry.message_id and (sentences or not _is_location_implied(entry, location)):
        sentences.append(describe_location(location))
    if is_corrected:
        sentences.append("The reason at the time:")
    return Description(_describe_action(entry, location), cause, factors, " ".join(sentences))


def describe_location(location: CurrentLocation) -> str:
    if not location.mailbox_name:
        return "It has been deleted, or is where junkward does not look."
    adverb = "still" if location.has_pending_move else "now"
    return f"It is {adverb} in {_name_mailbox(location.mailbox_name)}."


def _describe_action(entry: HistoryEntry, location: CurrentLocation) -> str:
    if (
        entry.action is Action.MOVED
        and location.has_pending_move
        and location.role is not Role.JUNK
    ):
        return "Due to be moved to Junk."
    if entry.reason is Reason.DELIVERY_FILTER:
        return "Delivered to Junk."
    text = _OUTCOME_BY_ACTION[entry.action].format(mailbox=_name_mailbox(entry.mailbox_name))
    if entry.action is Action.KEPT:
        return f"{text.removesuffix('.')}{_qualify_keeping(entry.decision)}."
    return text


def _qualify_keeping(decision: Decision) -> str:
    if decision.reason is Reason.SCORE and decision.verdict is Verdict.UNSURE:
        return ", as a close call"
    is_overruled = decision.reason in _SCORED_REASONS and decision.verdict is Verdict.SPAM
    return ", although it looks like spam" if is_overruled else ""


def _is_location_implied(entry: HistoryEntry, location: CurrentLocation) -> bool:
    if entry.action in (Action.MOVED, Action.REPORTED):
        return location.role is Role.JUNK
    if entry.action is Action.RESTORED:
        return location.mailbox_name == INBOX
    return entry.action not in CORRECTION_ACTIONS and location.mailbox_name == entry.mailbox_name


def _describe_cause(
    decision: Decision, contributions: Contributions, token_texts: Mapping[int, str] | None
) -> tuple[str, list[Factor]]:
    rule_cause = _CAUSE_BY_REASON.get(decision.reason)
    if rule_cause and decision.reason not in _SCORED_REASONS:
        return rule_cause, []
    is_spam = decision.verdict is not Verdict.HAM or decision.disposition is Disposition.JUNK
    return describe_evidence(contributions, token_texts, is_spam=is_spam, cause=rule_cause)


def _name_mailbox(name: str) -> str:
    return "the Inbox" if name == INBOX else sanitize_text(name)
