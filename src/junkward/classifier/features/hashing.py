"""Tokenize and hash a batch of messages with numpy, with no Python loop over tokens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from junkward.classifier.features.fields import (
    BODY,
    FIELDS,
    GROUP_SHIFT,
    SYLLABLE_PAIR,
    FieldText,
    Group,
)
from junkward.classifier.features.lookup import (
    Floats,
    Hashes,
    Indices,
    Mask,
    find_indices,
    mark_run_starts,
)
from junkward.classifier.features.vietnamese import list_syllables
from junkward.mail.folding import fold_text

MAX_TOKEN_BYTES = 48
# A quarter of English words are also Vietnamese syllables.
MIN_VIETNAMESE_FRACTION = 0.5

_JOINER_BYTES, _SPACE, _SEPARATOR = b".@-'/:,=", ord(" "), ord("\n")


def _normalize_byte(byte: int) -> int:
    character = bytes([byte])
    if byte > 127 or character.isalnum() or character in b"_$%!":
        return character.lower()[0]
    return byte if character in _JOINER_BYTES or byte == _SPACE else _SEPARATOR


_NORMALIZED_BYTES = bytes(map(_normalize_byte, range(256)))
_IS_WORD_BYTE = bytes(byte not in _JOINER_BYTES + b" \n" for byte in range(256))
_IS_JOINER = np.isin(np.arange(256), list(_JOINER_BYTES))
_SALTS = np.array([field.salt for field in FIELDS], np.uint64)
_GROUP_BITS = np.array([field.group << GROUP_SHIFT for field in FIELDS], np.uint64)
_HAS_BIGRAMS = np.array([field.has_bigrams for field in FIELDS])
_LENGTH_MASKS = np.array([(1 << 8 * min(n, 8)) - 1 for n in range(MAX_TOKEN_BYTES + 1)], np.uint64)
_PREFIXES = [field.name and f"{field.name}:" for field in FIELDS]
_LONG_NUMBER = re.compile(rb"(?:\d\D*?){5}")
_SYLLABLE_TABLE_SIZE = 1 << 18
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class TokenSets:
    """The sorted, distinct token hashes of several messages, concatenated."""

    hashes: Hashes
    offsets: Indices

    @classmethod
    def concatenate(cls, sets: Sequence[Hashes]) -> Self:
        offsets = np.cumsum([0, *map(len, sets)], dtype=np.intp)
        return cls(np.concatenate([np.empty(0, np.uint32), *sets]), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Hashes:
        return self.hashes[self.offsets[index] : self.offsets[index + 1]]

    def get_row_indices(self) -> Indices:
        """Return the index of each hash's message."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def sum_by_message(self, values: Floats) -> Floats:
        return np.bincount(self.get_row_indices(), values, len(self)).astype(np.float64, copy=False)

    def select_tokens(self, mask: Mask) -> Self:
        positions = np.flatnonzero(mask)
        return type(self)(self.hashes[positions], np.searchsorted(positions, self.offsets))


@dataclass(frozen=True)
class TokenTextIndex:
    """The text of each distinct token of a batch."""

    tokens: Hashes
    spans: NDArray[np.int32]  # each token's field, and its start and length in `text`
    text: bytes

    def get_texts(self, tokens: Hashes, *, include_private: bool) -> Iterator[tuple[int, str]]:
        indices, is_found = find_indices(self.tokens, tokens)
        spans = self.spans[indices[is_found]].tolist()
        for token, (field, start, length) in zip(tokens[is_found].tolist(), spans, strict=True):
            text = self.text[start : start + length]
            if include_private or not (FIELDS[field].is_private or _LONG_NUMBER.search(text)):
                yield token, _PREFIXES[field] + text.decode(errors="ignore")


class TokenBatch:
    """Every token occurrence in a batch of messages, with its position and hash."""

    def __init__(self, messages: Sequence[Sequence[FieldText]]) -> None:
        field_texts = list(chain.from_iterable(messages))
        texts = [(text if text.isascii() else fold_text(text)).encode() for _, text in field_texts]
        self._text = b"\n".join([b"", *texts, b"\n" * 8]).translate(_NORMALIZED_BYTES)
        self._message_count = len(messages)
        text_starts = np.cumsum([0, *map(len, texts)]) + np.arange(len(texts) + 1)
        is_word = np.frombuffer(self._text.translate(_IS_WORD_BYTE), np.bool_)
        edges = np.flatnonzero(is_word[1:] != is_word[:-1]) + 1
        starts, ends = edges[::2], edges[1::2]
        word_offsets = np.searchsorted(starts, text_starts)
        word_counts = np.diff(word_offsets)
        fields = np.repeat(np.array([field for field, _ in field_texts], np.uint8), word_counts)
        text_rows = np.repeat(np.arange(len(messages), dtype=np.uint32), list(map(len, messages)))
        rows = np.repeat(text_rows, word_counts)

        # Two words joined by punctuation are also one token: example.org, 192.0, e-mail.
        next_bytes = np.frombuffer(self._text, np.uint8)[ends[:-1]]
        is_joined = _IS_JOINER[next_bytes] | (_HAS_BIGRAMS[fields[:-1]] & (next_bytes == _SPACE))
        bigrams = np.flatnonzero(is_joined & (starts[1:] - ends[:-1] == 1))
        self._starts = np.concatenate([starts, starts[bigrams]])
        lengths = np.concatenate([ends, ends[bigrams + 1]]) - self._starts
        self._lengths = np.minimum(lengths, MAX_TOKEN_BYTES)
        self._fields = np.concatenate([fields, fields[bigrams]])
        self._rows = np.concatenate([rows, rows[bigrams]])
        self._hashes = _compute_hashes(self._text, self._starts, self._lengths, self._fields)

        is_syllable = _get_syllable_table()[self._hashes[: len(starts)] % _SYLLABLE_TABLE_SIZE]
        is_syllable &= fields == BODY
        syllable_counts = np.diff(np.searchsorted(np.flatnonzero(is_syllable), word_offsets))
        is_vietnamese = syllable_counts > MIN_VIETNAMESE_FRACTION * word_counts
        if is_vietnamese.any():
            self._add_syllable_pairs(
                np.flatnonzero(is_syllable & np.repeat(is_vietnamese, word_counts))
            )

    def build_token_sets(self, extra_tokens: Sequence[Sequence[int]]) -> TokenSets:
        """`extra_tokens` has further hashes for each message."""
        extra_keys = [
            row << 32 | token for row, tokens in enumerate(extra_tokens) for token in tokens
        ]
        keys = self._rows.astype(np.uint64) << 32 | self._hashes
        keys = np.concatenate([keys, np.array(extra_keys, np.uint64)])
        keys.sort()
        keys = keys[mark_run_starts(keys)]
        offsets = np.searchsorted(keys, np.arange(self._message_count + 1, dtype=np.uint64) << 32)
        return TokenSets(keys.astype(np.uint32), offsets)

    def build_text_index(self) -> TokenTextIndex:
        keys = self._hashes << 32 | np.arange(len(self._hashes), dtype=np.uint64)
        keys.sort()
        indices = keys[mark_run_starts(keys >> 32)].astype(np.uint32)
        columns = (self._fields[indices], self._starts[indices], self._lengths[indices])
        spans = np.column_stack(columns).astype(np.int32)
        return TokenTextIndex(self._hashes[indices].astype(np.uint32), spans, self._text)

    def _add_syllable_pairs(self, syllables: Indices) -> None:
        starts, lengths = self._starts[syllables], self._lengths[syllables]
        ends = starts + lengths
        is_spaced = np.frombuffer(self._text, np.uint8)[ends[:-1]] == _SPACE
        firsts = np.flatnonzero(is_spaced & (starts[1:] - ends[:-1] == 1))
        starts, lengths = (
            starts[firsts],
            np.minimum(ends[firsts + 1] - starts[firsts], MAX_TOKEN_BYTES),
        )
        fields = np.full(len(firsts), SYLLABLE_PAIR, np.uint8)
        self._hashes = np.append(self._hashes, _compute_hashes(self._text, starts, lengths, fields))
        self._rows = np.append(self._rows, self._rows[syllables[firsts]])
        self._starts, self._lengths = (
            np.append(self._starts, starts),
            np.append(self._lengths, lengths),
        )
        self._fields = np.append(self._fields, fields)


def hash_word(field: int, word: str) -> int:
    return int(TokenBatch([[(field, word)]]).build_token_sets([]).hashes[0])


def select_text_tokens(tokens: Hashes) -> Hashes:
    return np.compress(tokens >> GROUP_SHIFT == Group.TEXT, tokens)


def _compute_hashes(
    text: bytes, starts: Indices, lengths: Indices, fields: NDArray[np.uint8]
) -> NDArray[np.uint64]:
    windows = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    state: NDArray[np.uint64] = windows[starts] & _LENGTH_MASKS[lengths]
    state *= _MULTIPLIER
    unfinished = np.flatnonzero(lengths > 8)
    for offset in range(8, MAX_TOKEN_BYTES, 8):
        remaining = lengths[unfinished] - offset
        chunk = windows[starts[unfinished] + offset] & _LENGTH_MASKS[remaining]
        previous = state[unfinished]
        state[unfinished] = (previous ^ (previous >> 29) ^ chunk) * _MULTIPLIER
        unfinished = unfinished[remaining > 8]
    state ^= (state >> 32) ^ _SALTS[fields]
    state *= _MULTIPLIER
    state >>= 64 - GROUP_SHIFT
    state |= _GROUP_BITS[fields]
    return state


@cache
def _get_syllable_table() -> Mask:
    """Return a one-hash Bloom filter of the body tokens that are Vietnamese syllables."""
    syllables = list_syllables()
    text = "".join(syllable.ljust(8) for syllable in syllables).encode()
    starts, lengths = np.arange(len(syllables)) * 8, np.array(list(map(len, syllables)))
    hashes = _compute_hashes(
        text + bytes(8), starts, lengths, np.full(len(syllables), BODY, np.uint8)
    )
    table = np.zeros(_SYLLABLE_TABLE_SIZE, np.bool_)
    table[hashes % _SYLLABLE_TABLE_SIZE] = True
    return table
