"""Decode transfer encodings, charsets and encoded words as leniently as a mail client."""

import codecs
import re
from binascii import a2b_base64, a2b_qp
from functools import lru_cache

import webencodings

_NON_BASE64_BYTES = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
_UTF_8_SEQUENCE = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")
_ENCODED_WORD = re.compile(r"=\?([^?\s]{1,40})\?([bBqQ])\?([^?]*+)\?=(?:\s+(?==\?))?")
# Unlike browsers, mail clients decode UTF-7.
_CODEC_OVERRIDES = dict.fromkeys(
    ("utf-7", "utf7", "unicode-1-1-utf-7"), webencodings.Encoding("utf-7", codecs.lookup("utf-7"))
)


def decode_transfer_encoding(content: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        runs = content.translate(None, _NON_BASE64_BYTES).split(b"=")
        # A single trailing character holds less than one byte.
        complete_runs = (run[:-1] if len(run) % 4 == 1 else run for run in runs)
        return b"".join(a2b_base64(run + b"==") for run in complete_runs if run)
    return a2b_qp(content) if encoding == "quoted-printable" else content


def decode_text(content: bytes, charset: str) -> str:
    # 8-bit text that claims to be ASCII is UTF-8 today, and was Windows-1252 before.
    if charset.lower() in ("us-ascii", "ascii") and _has_utf_8_sequence(content):
        charset = "utf-8"
    text: str = webencodings.decode(content, _get_codec(charset))[0]
    return text


def decode_encoded_words(header: str) -> str:
    """Decode the RFC 2047 words that the parser left, such as those with no space around them."""
    return _ENCODED_WORD.sub(_decode_word, header)


def _has_utf_8_sequence(content: bytes) -> bool:
    return not content.isascii() and _UTF_8_SEQUENCE.search(content) is not None


def _decode_word(word: re.Match[str]) -> str:
    encoding = "base64" if word[2] in "bB" else "quoted-printable"
    return decode_text(
        decode_transfer_encoding(word[3].replace("_", " ").encode(), encoding), word[1]
    )


@lru_cache(maxsize=100)
def _get_codec(label: str) -> webencodings.Encoding:
    codec = _CODEC_OVERRIDES.get(label.lower()) or webencodings.lookup(label)
    # The replacement codec discards all text, which would hide it from the classifier.
    return codec if codec and codec.name != "replacement" else webencodings.UTF8
