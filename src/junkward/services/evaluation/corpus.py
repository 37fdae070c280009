"""A labeled corpus, in order: from an index file, or from spam and ham paths."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from zlib import crc32

import webencodings

from junkward.domain.authserv import select_authserv_id
from junkward.domain.labels import Label, LabelSource, TrainingExample
from junkward.filtering.file_batches import extract_file_batches, sample_authserv_ids
from junkward.mail.sources import MailSource, RawMessage, SkippedFile, find_sources, read_source
from junkward.util.errors import UsageError

_SEPARATOR = r"""["']?[\s,;]+["']?"""
_LABEL_FIRST = re.compile(rf"""["']?(?P<label>spam|ham){_SEPARATOR}(?P<path>.+?)["',;\s]*""", re.I)
_LABEL_LAST = re.compile(rf"""["']?(?P<path>.+?){_SEPARATOR}(?P<label>spam|ham)["',;\s]*""", re.I)
_MAX_LINE_LENGTH = 5000


@dataclass
class Corpus:
    """One source and one label for each message."""

    sources: list[MailSource] = field(default_factory=list)
    is_spam: list[bool] = field(default_factory=list)
    skipped_files: list[SkippedFile] = field(default_factory=list)

    @classmethod
    def from_index(cls, index: Path) -> Self:
        """Parse lines such as `spam data/00001.eml`, with paths relative to `index`."""
        if index.is_dir():
            index /= "index"
        if not index.is_file():
            raise UsageError(f"{index} does not exist. Give an index file, or --spam and --ham.")
        corpus = cls()
        text = webencodings.decode(index.read_bytes(), "utf-8")[0]
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if not line.strip(",;\t\x1a") or line.startswith("#"):
                continue
            line = line[:_MAX_LINE_LENGTH]
            if not (entry := _LABEL_FIRST.fullmatch(line) or _LABEL_LAST.fullmatch(line)):
                raise UsageError(
                    f"{index}, line {number}: expected `spam PATH` or `ham PATH`, not "
                    f"{line[:60]!r}. Correct the line, or start it with # to skip it."
                )
            path = os.path.join(index.parent, entry["path"].replace("\\", "/"))
            if not os.path.exists(path):
                raise UsageError(
                    f"{index}, line {number}: {path} does not exist. Correct the path."
                )
            corpus._add_paths([path], is_spam=entry["label"].lower() == "spam")
        return corpus

    @classmethod
    def from_paths(cls, spam: Sequence[str], ham: Sequence[str]) -> Self:
        """Directories have no delivery order, so the messages are shuffled deterministically."""
        corpus = cls()
        corpus._add_paths(spam, is_spam=True)
        corpus._add_paths(ham, is_spam=False)
        order = sorted(range(len(corpus)), key=lambda index: crc32(b"%d" % (index * index)))
        sources = [corpus.sources[index] for index in order]
        return cls(sources, [corpus.is_spam[index] for index in order], corpus.skipped_files)

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def source_names(self) -> list[str]:
        return [source.name for source in self.sources]

    def read_messages(self) -> Iterator[bytes]:
        for source in self.sources:
            yield from (item.raw for item in read_source(source) if isinstance(item, RawMessage))

    def extract_examples(self) -> list[TrainingExample]:
        labels = (Label(is_spam, LabelSource.BULK) for is_spam in self.is_spam)
        authserv_id = select_authserv_id(Counter(sample_authserv_ids(self.sources)))
        return [
            batch.features.create_example(index, next(labels))
            for batch in extract_file_batches(
                self.sources, authserv_id=authserv_id, for_training=True
            )
            for index in range(len(batch.features))
        ]

    def _add_paths(self, paths: Sequence[str], *, is_spam: bool) -> None:
        for source in find_sources(paths):
            items = list(read_source(source))
            for item in items:
                if isinstance(item, SkippedFile):
                    self.skipped_files.append(item)
                    continue
                is_single_message = len(items) == 1 and item.source_name == source.name
                self.sources.append(source if is_single_message else MailSource.from_bytes(*item))
                self.is_spam.append(is_spam)
