import re

import pytest

from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.domain.choices import Verdict
from junkward.domain.contributions import Contributions
from junkward.domain.decisions import Reason
from junkward.domain.history import Action, CurrentLabel, CurrentLocation, create_import_entry
from junkward.domain.mailboxes import Role
from junkward.domain.signals import get_signal_texts, get_signal_token
from junkward.reasons.descriptions import describe_entry

IN_JUNK, IN_INBOX = CurrentLocation("Spam", Role.JUNK), CurrentLocation("INBOX", Role.INBOX)
KNOWN_NAME = "It uses the name of a sender that you know, but comes from a different domain."
TOKEN_TEXTS = {
    1: "prize",
    2: "x7f3",
    Group.ROUTE << GROUP_SHIFT: "received:198",
    Group.TRAIT << GROUP_SHIFT: "shape:id_o9a10",
}


def describe_message(values, location=IN_JUNK, label=CurrentLabel.SPAM, **fields):
    defaults = {"action": Action.MOVED, "reason": Reason.SCORE, "verdict": Verdict.SPAM}
    entry = create_import_entry("home", "INBOX", 1, 0)._replace(message_id=1, **defaults | fields)
    tokens = [get_signal_token(key) if isinstance(key, str) else key for key in values]
    contributions = Contributions(0, 0, 0, tokens, list(values.values()))
    return describe_entry(entry, contributions, TOKEN_TEXTS, label, location)


def test_deciding_cause_leads_and_tokens_are_readable():
    description = describe_message(dict.fromkeys(TOKEN_TEXTS, 2.0) | {"known_name": 1.0})
    assert description.summary == f"Moved to Junk. {KNOWN_NAME}"
    assert [factor.text for factor in description.factors] == [
        'It has words that are common in your spam, such as "prize".',
        "It came through servers like those that deliver your spam.",
        "It is formatted like your spam.",
    ]


def test_five_reasons_include_the_strongest_one_against():
    values = dict.fromkeys(list(get_signal_texts())[12:22], 1.0) | {"in_thread": -0.5}
    factors = describe_message(values).factors
    assert [factor.is_for_spam for factor in factors] == [True, True, True, True, False]


def test_impersonation_is_named_even_if_the_message_stays():
    values = {"known_name": 1.0, 1: -9.0}
    summary = describe_message(values, IN_INBOX, action=Action.KEPT, verdict=Verdict.HAM).summary
    assert summary.startswith("Kept in the Inbox. Its content resembles the mail that you keep.")
    assert summary.endswith(KNOWN_NAME)


@pytest.mark.parametrize(
    ("location", "label", "expected"),
    [
        (
            IN_INBOX,
            "marked_ham",
            "Moved to Junk. You marked it as not spam. It is now in the Inbox.",
        ),
        (
            IN_INBOX._replace(has_pending_move=True),
            "spam",
            "Due to be moved to Junk. It is still in",
        ),
        (CurrentLocation(), "spam", "Moved to Junk. It has been deleted"),
    ],
)
def test_summary_says_where_the_message_is_now(location, label, expected):
    assert describe_message({1: 3.0}, location, CurrentLabel(label)).summary.startswith(expected)


def test_no_reason_or_signal_is_described_in_jargon():
    summaries = [describe_message({1: 3.0}, reason=reason).summary for reason in Reason]
    summaries += (describe_message({token: 3.0}).summary for token in get_signal_texts())
    jargon = r"\b(ham|token|example|model|score|authenticat\w+|header|prior)s?\b|\d|_"
    assert [summary for summary in summaries if re.search(jargon, summary)] == []
