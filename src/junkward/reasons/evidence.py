"""Turn the terms of a score into sentences."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from junkward.classifier.features.fields import GROUP_SHIFT, Group
from junkward.domain.contributions import Contributions
from junkward.domain.signals import (
    CONTEXT_SIGNALS,
    IMPERSONATION_SIGNALS,
    describe_signal,
    get_signal_texts,
)

MAX_FACTORS, MAX_QUOTED_WORDS = 5, 4
# In log-odds. A smaller term is no reason, and a smaller near duplicate no cause.
MIN_FACTOR_VALUE, MIN_DECISIVE_NEAR_DUPLICATE = 0.05, 1.0

# Each of these decides whatever the content, or is what the user most needs to know.
_IMPERSONATION_TEXTS = [CONTEXT_SIGNALS[name] for name in IMPERSONATION_SIGNALS]
_DECISIVE_TEXTS = [
    *_IMPERSONATION_TEXTS,
    CONTEXT_SIGNALS["junked_sender"],
    CONTEXT_SIGNALS["restored_sender"],
]
# `{mail}` is the class that the tokens point to.
_WORDS, _SUBJECT = "It has words that are common in {mail}", "Its subject is typical of {mail}"
_SENDER = "Its sender's name or address resembles those in {mail}"
_FORMAT = "It is formatted like {mail}"
_TEMPLATE_BY_FIELD = {
    "subject": _SUBJECT,
    "attachment": "Its attachments resemble those in {mail}",
    "list-id": "It is from a mailing list like those in {mail}",
    **dict.fromkeys(("from", "sender", "reply-to", "return-path"), _SENDER),
    **dict.fromkeys(("to", "cc"), "It is addressed like {mail}"),
}
_TEMPLATE_BY_GROUP: dict[int, str] = {
    Group.TEXT: _WORDS,
    Group.PAIR: _WORDS,
    Group.LINK: "Its links resemble those in {mail}",
    Group.ROUTE: "It came through servers like those that deliver {mail}",
}
_SPAM_TRAITS = {
    "sign:link_belies_text": "A link shows one address, but leads to another",
    "sign:name_belies_address": "The sender's name shows a different address than the real one",
    "sign:much_hidden_text": "It contains hidden text",
    "sign:subject_in_capitals": "Its subject is in capital letters",
}


class Factor(NamedTuple):
    text: str
    value: float  # in log-odds; a positive value is evidence of spam

    @property
    def is_for_spam(self) -> bool:
        return self.value > 0


def describe_evidence(
    contributions: Contributions,
    token_texts: Mapping[int, str] | None,
    *,
    is_spam: bool,
    cause: str | None = None,
) -> tuple[str, list[Factor]]:
    """Return `cause` or else the main one for the class `is_spam`, and the other factors.

    Without `token_texts`, it returns no factors.
    """
    signals, token_values, signal_texts = [], {}, get_signal_texts()
    for token, value in zip(contributions.tokens, contributions.token_values, strict=True):
        if text := signal_texts.get(token):
            signals.append(Factor(describe_signal(text), value))
        else:
            token_values[token] = value
    near_duplicate = _describe_near_duplicate(contributions.near_duplicate)
    content_value = sum(token_values.values()) + contributions.other_tokens
    content = Factor(f"Its content resembles {_name_class(content_value)}.", content_value)
    cause = cause or _select_cause(signals, near_duplicate, content, is_spam=is_spam)
    signals = [signal for signal in (*signals, near_duplicate) if signal.text != cause]
    # Mail that stays can still be phishing, which the summary must not hide.
    for signal in signals:
        if signal.text in _IMPERSONATION_TEXTS:
            cause = f"{cause} Take care: {signal.text}"
    if token_texts is None:
        return cause, []
    factors = [*signals, *_describe_tokens(token_values, token_texts)]
    factors = [factor for factor in factors if abs(factor.value) >= MIN_FACTOR_VALUE]
    factors.sort(key=lambda factor: -abs(factor.value))
    agreeing = [factor for factor in factors if factor.is_for_spam == is_spam]
    opposing = [factor for factor in factors if factor.is_for_spam != is_spam]
    return cause, [*agreeing[: MAX_FACTORS - bool(opposing)], *opposing][:MAX_FACTORS]


def _select_cause(
    signals: list[Factor], near_duplicate: Factor, content: Factor, *, is_spam: bool
) -> str:
    sign = 1 if is_spam else -1
    for signal in signals:
        if signal.text in _DECISIVE_TEXTS and sign * signal.value > 0:
            return signal.text
    if sign * near_duplicate.value >= MIN_DECISIVE_NEAR_DUPLICATE:
        return near_duplicate.text
    strongest = max([*signals, content], key=lambda factor: sign * factor.value)
    if strongest.text == CONTEXT_SIGNALS["new_sender"]:
        return "The sender is new to you, and too little suggests spam."
    if sign * strongest.value >= MIN_FACTOR_VALUE:
        return strongest.text
    return "Nothing in it resembles the mail that you keep." if is_spam else "Little suggests spam."


def _describe_near_duplicate(value: float) -> Factor:
    label = "spam" if value > 0 else "not spam"
    return Factor(f"It is nearly the same as a message that you marked as {label}.", value)


def _describe_tokens(values: Mapping[int, float], texts: Mapping[int, str]) -> list[Factor]:
    """Give one sentence for each part of the message."""
    terms_by_template: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
    for token, value in values.items():
        text = texts.get(token, "")
        field, _, word = text.partition(":")
        template = (
            (_SPAM_TRAITS.get(text) if value > 0 else None)
            or _TEMPLATE_BY_GROUP.get(token >> GROUP_SHIFT)
            or _TEMPLATE_BY_FIELD.get(field, _FORMAT)
        )
        quoted_word = {_WORDS: text, _SUBJECT: word}.get(template, "")
        terms_by_template[template].append((value, quoted_word))
    factors = []
    for template, terms in terms_by_template.items():
        total = sum(value for value, _ in terms)
        terms.sort(key=lambda term: -abs(term[0]))
        words = [f'"{word}"' for value, word in terms if value * total > 0 and _is_readable(word)]
        examples = f", such as {', '.join(words[:MAX_QUOTED_WORDS])}" if words else ""
        factors.append(Factor(f"{template.format(mail=_name_class(total))}{examples}.", total))
    return factors


def _name_class(value: float) -> str:
    return "your spam" if value > 0 else "the mail that you keep"


def _is_readable(word: str) -> bool:
    """Shorter English words are mostly function words, which explain nothing."""
    return word.rstrip("!").isalpha() and (4 <= len(word) <= 20 or not word.isascii())
