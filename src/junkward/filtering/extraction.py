"""Extract everything that classification and training use from a batch of messages."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from junkward.classifier.features.batch import FeatureBatch
from junkward.classifier.features.content import extract_field_texts
from junkward.classifier.features.fields import FieldText
from junkward.classifier.features.hashing import TokenBatch
from junkward.classifier.prior.detection import detect_signals
from junkward.classifier.senders.identity import identify_sender
from junkward.domain.senders import SenderHeaders, SenderRecord
from junkward.domain.signals import get_signal_token
from junkward.mail.addresses import get_list_id
from junkward.mail.authentication import parse_authentication_results
from junkward.mail.body import extract_body
from junkward.mail.fingerprint import compute_fingerprint
from junkward.mail.mime import Message

_MAX_REFERENCES_CHARACTERS = 16384


class MessageFeatures(NamedTuple):
    field_texts: list[FieldText]
    signal_tokens: list[int]
    sender: SenderRecord
    headers: SenderHeaders
    fingerprint: str


def extract_message_features(
    message: Message, authserv_id: str | None, fingerprint: str = ""
) -> MessageFeatures:
    results, body = parse_authentication_results(message, authserv_id), extract_body(message)
    sender = identify_sender(message, results, body)
    references = message.get_header("in-reply-to") + message.get_header("references")
    headers = SenderHeaders(
        sender.author.address,
        sender.author.other_addresses,
        get_list_id(message),
        message.get_header("message-id")[:_MAX_REFERENCES_CHARACTERS],
        references[:_MAX_REFERENCES_CHARACTERS],
    )
    field_texts = extract_field_texts(message, sender.author, results, body)
    signal_tokens = list(map(get_signal_token, detect_signals(message, sender, body)))
    return MessageFeatures(field_texts, signal_tokens, sender.record, headers, fingerprint)


def build_feature_batch(features: Sequence[MessageFeatures], *, for_training: bool) -> FeatureBatch:
    tokens = TokenBatch([item.field_texts for item in features])
    sets = tokens.build_token_sets([item.signal_tokens for item in features])
    senders, headers = [item.sender for item in features], [item.headers for item in features]
    if not for_training:
        return FeatureBatch(sets, senders, headers)
    fingerprints = [item.fingerprint for item in features]
    return FeatureBatch(sets, senders, headers, fingerprints, tokens.build_text_index())


def extract_features(
    raw_messages: Iterable[bytes], authserv_id: str | None = None, *, for_training: bool = False
) -> FeatureBatch:
    features = [
        extract_message_features(
            message, authserv_id, compute_fingerprint(message) if for_training else ""
        )
        for message in map(Message, raw_messages)
    ]
    return build_feature_batch(features, for_training=for_training)
