"""The decision function: from a score and a sender to a disposition. Every interface uses it."""

from enum import StrEnum
from typing import NamedTuple

from junkward.domain.choices import ThresholdPreset, Verdict
from junkward.domain.sender_lists import compute_specificity

UNSURE_THRESHOLD = 0.5  # also the balanced threshold, at which both errors cost the same
SPAM_THRESHOLDS = {
    ThresholdPreset.CAUTIOUS: 0.99,
    ThresholdPreset.NORMAL: 0.9,
    ThresholdPreset.BOLD: 0.7,
}
# Only a lower score contradicts the provider's spam verdict, or a bulk move to Junk.
CLEAR_HAM_SCORE = 0.02


class Disposition(StrEnum):
    JUNK = "junk"
    KEEP = "keep"


class Reason(StrEnum):
    """The cause of a decision or history entry. The values are public and stored."""

    SCORE = "score"
    TOO_FEW_EXAMPLES = "too_few_examples"
    BLOCK_LIST = "block_list"
    ALLOW_LIST = "allow_list"
    CORRESPONDENT = "correspondent"
    REPLY = "reply"
    OWN_MESSAGE = "own_message"
    HAM_IN_JUNK = "ham_in_junk"
    # The remaining values occur only in the history.
    SEEN_ELSEWHERE = "seen_elsewhere"
    PROTECTIVE_FLAG = "protective_flag"
    OLD_MESSAGE = "old_message"
    POSSIBLE_RESTORE = "possible_restore"
    DUPLICATE = "duplicate"
    BEFORE_RESTORE = "before_restore"
    IMPORT = "import"
    DELIVERY_FILTER = "delivery_filter"
    MOVE_CANCELLED = "move_cancelled"
    OWN_FORWARD = "own_forward"
    UNDO = "undo"
    USER_MOVE = "user_move"
    USER_FORWARD = "user_forward"
    USER_COMMAND = "user_command"


class Policy(NamedTuple):
    threshold_preset: ThresholdPreset = ThresholdPreset.NORMAL
    allow: tuple[str, ...] = ()
    block: tuple[str, ...] = ()


class SenderFacts(NamedTuple):
    address: str = ""
    list_id: str = ""
    # It claims the user's own address or several addresses, or it failed authentication.
    may_be_forged: bool = False
    is_correspondent: bool = False
    is_reply: bool = False
    has_explicit_spam: bool = False
    is_own_message: bool = False  # its Message-ID and its text are in Sent
    other_addresses: tuple[str, ...] = ()


class Decision(NamedTuple):
    verdict: Verdict
    disposition: Disposition
    reason: Reason


def decide_disposition(
    score: float,
    sender: SenderFacts,
    policy: Policy,
    *,
    is_model_ready: bool = True,
    is_in_junk: bool = False,
) -> Decision:
    """Decide where a message belongs. If `is_in_junk`, it stays there unless it is clearly ham."""
    if not is_model_ready:
        disposition = Disposition.JUNK if is_in_junk else Disposition.KEEP
        return Decision(Verdict.UNSURE, disposition, Reason.TOO_FEW_EXAMPLES)
    verdict = compute_verdict(score, policy.threshold_preset)
    list_rule = find_list_rule(sender, policy)
    if list_rule is Reason.BLOCK_LIST:
        return Decision(verdict, Disposition.JUNK, list_rule)
    keep_rule = list_rule or _find_correspondent_rule(sender)
    if is_in_junk:
        if score < (UNSURE_THRESHOLD if keep_rule else CLEAR_HAM_SCORE):
            return Decision(verdict, Disposition.KEEP, Reason.HAM_IN_JUNK)
        return Decision(verdict, Disposition.JUNK, Reason.SCORE)
    if verdict is Verdict.HAM:
        return Decision(verdict, Disposition.KEEP, list_rule or Reason.SCORE)
    if keep_rule:
        return Decision(verdict, Disposition.KEEP, keep_rule)
    disposition = Disposition.JUNK if verdict is Verdict.SPAM else Disposition.KEEP
    return Decision(verdict, disposition, Reason.SCORE)


def compute_verdict(score: float, preset: ThresholdPreset) -> Verdict:
    if score >= SPAM_THRESHOLDS[preset]:
        return Verdict.SPAM
    return Verdict.UNSURE if score >= UNSURE_THRESHOLD else Verdict.HAM


def find_list_rule(sender: SenderFacts, policy: Policy) -> Reason | None:
    if not policy.allow and not policy.block:
        return None
    allow_specificity = (
        0
        if sender.may_be_forged
        else compute_specificity(policy.allow, sender.address, sender.list_id)
    )
    block_specificity = max(
        compute_specificity(policy.block, address, sender.list_id)
        for address in (sender.address, *sender.other_addresses)
    )
    if block_specificity > allow_specificity:
        return Reason.BLOCK_LIST
    return Reason.ALLOW_LIST if allow_specificity else None


def _find_correspondent_rule(sender: SenderFacts) -> Reason | None:
    if sender.is_own_message:
        return Reason.OWN_MESSAGE
    if sender.may_be_forged or sender.has_explicit_spam:
        return None
    if sender.is_correspondent:
        return Reason.CORRESPONDENT
    return Reason.REPLY if sender.is_reply else None
