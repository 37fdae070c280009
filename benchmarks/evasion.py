"""Train on the first half of a corpus. Then obfuscate later spam, and correct errors."""

import html
import random
import re
from email import message_from_bytes
from itertools import compress

import numpy as np

from benchmarks.corpus import create_argument_parser, load_messages, select_class
from junkward.config.settings import Account, Settings
from junkward.domain.decisions import Disposition
from junkward.domain.labels import Label, LabelSource
from junkward.filtering.extraction import extract_features
from junkward.filtering.message_filter import MessageFilter
from junkward.filtering.refit import refit_model
from junkward.filtering.trainer import Trainer
from junkward.services.evaluation.replay import create_temporary_model

SAMPLE_SIZE, PADDING_WORD_COUNT, CORRECTION_COUNT, DUPLICATE_COUNT = 1000, 400, 30, 5
HOMOGLYPHS = str.maketrans("aceopxyi", "асеорхуі")
_MARKUP_OR_URL = re.compile(
    r"(<style.*?</style>|<[^>]*>|&#?\w+;|https?://\S+)", re.DOTALL | re.IGNORECASE
)


def iterate_text_parts(message):
    for part in message.walk():
        if part.get_content_maintype() == "text":
            yield part, part.get_payload(decode=True).decode("cp1252", "replace")


def rewrite_parts(raw, transform):
    """`transform(text, is_html)` returns each text part's new text, and whether that is HTML."""
    message = message_from_bytes(raw)
    for part, text in iterate_text_parts(message):
        text, is_html = transform(text, part.get_content_subtype() == "html")
        del part["Content-Transfer-Encoding"]
        part.set_type("text/html" if is_html else "text/plain")
        part.set_payload(text, "utf-8")
    return message.as_bytes()


def rewrite_visible_text(raw, transform_text):
    def transform_part(text, is_html):
        pieces = _MARKUP_OR_URL.split(text)
        pieces[::2] = map(transform_text, pieces[::2])
        return "".join(pieces), is_html

    return rewrite_parts(raw, transform_part)


def create_obfuscators(sample_padding):
    def add_hidden_padding(text, is_html):
        padding = f'<div style="display:none">{html.escape(sample_padding())}</div>'
        return padding + (text if is_html else html.escape(text)), True

    def add_visible_padding(text, is_html):
        return f"{text}\n\n{html.escape(sample_padding())}", is_html

    return {
        "unaltered": lambda raw: raw,
        "homoglyphs": lambda raw: rewrite_visible_text(raw, lambda t: t.translate(HOMOGLYPHS)),
        "zero-width characters": lambda raw: rewrite_visible_text(
            raw, lambda text: re.sub(r"(\w\w)", "\\1\u200b", text)
        ),
        "the user's ham, hidden by CSS": lambda raw: rewrite_parts(raw, add_hidden_padding),
        "the user's ham, visible": lambda raw: rewrite_parts(raw, add_visible_padding),
    }


def detect_junk(model_cache, batch):
    decisions = MessageFilter(model_cache, Settings(), Account()).classify_messages(batch).decisions
    return np.array([decision.disposition is Disposition.JUNK for decision in decisions])


def create_near_duplicate(raw, generator):
    """Return `raw` with another Message-ID, and one word in ten replaced by noise."""

    def replace_word(word):
        return f"x{generator.getrandbits(20):x}" if generator.random() < 0.1 else word[0]

    header = b"Message-ID: <%d@x>\n" % generator.getrandbits(40)
    return header + rewrite_visible_text(raw, lambda text: re.sub("[a-z]{3,}", replace_word, text))


def measure_corrections(model_cache, errors, ham_batch, generator, *, is_spam):
    trainer, was_lost = Trainer(model_cache), detect_junk(model_cache, ham_batch)
    correct_count = newly_lost_count = 0
    for raw in errors:
        batch = extract_features([raw], for_training=True)
        trainer.add_examples(batch.create_examples(Label(is_spam, LabelSource.MOVE)))
        duplicates = [create_near_duplicate(raw, generator) for _ in range(DUPLICATE_COUNT)]
        correct_count += np.sum(detect_junk(model_cache, extract_features(duplicates)) == is_spam)
        newly_lost_count += np.sum(detect_junk(model_cache, ham_batch) & ~was_lost)
        trainer.remove_example(batch.fingerprints[0])
    print(
        f"{len(errors)} {'missed spam' if is_spam else 'restored messages'}, each trained alone: "
        f"{correct_count} of {DUPLICATE_COUNT * len(errors)} near duplicates follow; "
        f"{newly_lost_count} other ham lost"
    )


def main():
    messages = load_messages(create_argument_parser(__doc__).parse_args().corpus)
    generator, middle = random.Random(0), len(messages) // 2
    training, spam = messages[:middle], select_class(messages[middle:], True)
    spam = generator.sample(spam, min(SAMPLE_SIZE, len(spam)))
    ham_words = [
        word
        for raw in select_class(training, False)
        for part, text in iterate_text_parts(message_from_bytes(raw))
        if part.get_content_subtype() == "plain"
        for word in text.split()
    ]

    def sample_padding():
        start = generator.randrange(len(ham_words) - PADDING_WORD_COUNT)
        return " ".join(ham_words[start : start + PADDING_WORD_COUNT])

    with create_temporary_model() as model_cache:
        for is_spam in (True, False):
            batch = extract_features(select_class(training, is_spam), for_training=True)
            Trainer(model_cache).add_examples(
                batch.create_examples(Label(is_spam, LabelSource.BULK))
            )
        refit_model(model_cache)
        for name, obfuscate in create_obfuscators(sample_padding).items():
            recall = detect_junk(model_cache, extract_features(map(obfuscate, spam))).mean()
            print(f"{name:32}{recall:.1%} caught")
        is_caught = detect_junk(model_cache, extract_features(spam))
        ham_batch = extract_features(select_class(messages[middle:], False))
        # Too little ham is lost to measure restores on, so caught spam is labeled as ham instead.
        for mask, is_spam in ((~is_caught, True), (is_caught, False)):
            errors = list(compress(spam, mask))[:CORRECTION_COUNT]
            measure_corrections(model_cache, errors, ham_batch, generator, is_spam=is_spam)


if __name__ == "__main__":
    main()
