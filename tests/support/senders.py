"""Authenticated mail from a few recurring senders, and a model that is trained on it."""

from itertools import count

from junkward.config.settings import Account, Settings
from junkward.domain.labels import Label, LabelSource
from junkward.domain.signals import get_signal_texts
from junkward.filtering.extraction import extract_features
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.trainer import Trainer
from tests.support.synthetic import build_message

BANK = "Northbank <statements@northbank.example>"
_serials = count()


def create_message(author, text, subject="Hello", *, link=None, **overrides):
    """Return a message that passes SPF, DKIM and DMARC, unless `overrides` change that."""
    serial, address = next(_serials), author.rpartition("<")[2].rstrip(">")
    domain = address.rpartition("@")[2]
    anchor = f'<a href="https://{link}/{serial}">Open</a>' if link else ""
    entry = {"from": author, "subject": subject, "return_path": address, "relay": f"mx.{domain}"}
    entry |= {"spf": "pass", "dkim": [domain], "dmarc": "pass", "has_text_alternative": True}
    entry |= {"html": f"<p>{text}</p>{anchor}"} | overrides
    entry["headers"] = {"Message-ID": f"<{serial}@{domain}>"} | entry.get("headers", {})
    return build_message(entry, serial % 200)


def create_statement(author=BANK, link="northbank.example", **overrides):
    text = (
        f"Your monthly statement number {next(_serials)} for the current account is now ready. "
        "Sign in to review your balance, recent transactions and upcoming payments."
    )
    return create_message(author, text, "Your statement is ready", link=link, **overrides)


def train_model(model, messages, *, is_spam, source=LabelSource.MOVE):
    batch = extract_features(messages, for_training=True)
    Trainer(model).add_examples(
        batch.create_examples(Label(is_spam, source)), batch.token_text_index
    )
    return batch.fingerprints


def classify_message(model, raw):
    """Return the disposition, and the names of the signals that contributed."""
    results = MessageFilter(model, Settings(), Account()).classify_messages(extract_features([raw]))
    texts = get_signal_texts()
    tokens = [token for token in results.scoring.get_contributions(0).tokens if token in texts]
    return results.decisions[0].disposition, {texts[token].partition(":")[2] for token in tokens}
