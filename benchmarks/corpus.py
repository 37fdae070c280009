import argparse
import re
from pathlib import Path

from junkward.services.evaluation.corpus import Corpus


def create_argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "corpus", type=Path, help="a directory with an `index` of `spam PATH` and `ham PATH` lines"
    )
    return parser


def load_messages(path):
    """Return (raw, is_spam) for each message, in order."""
    corpus = Corpus.from_index(path)
    return list(zip(corpus.read_messages(), corpus.is_spam, strict=True))


def load_imap_messages(path):
    return [(normalize_for_imap(raw), is_spam) for raw, is_spam in load_messages(path)]


def select_class(messages, is_spam):
    return [raw for raw, label in messages if label == is_spam]


def normalize_for_imap(raw):
    """Return `raw` as a server stores it: CRLF line endings, no lone CR and no NUL."""
    return re.sub(rb"\r\n?|\n", b"\r\n", raw.replace(b"\0", b""))


def create_copy(raw, copy_index):
    """Return a distinct message with the same content. Copy 0 is `raw` itself."""
    header = b"Message-ID: <%d.%d@copy.example>\r\n" % (copy_index, hash(raw))
    return header + raw if copy_index else raw
