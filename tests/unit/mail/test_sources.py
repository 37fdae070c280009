import bz2
import gzip
import lzma

import pytest

from junkward.mail import sources
from junkward.mail.mime import MAX_ENCODED_WORDS, Message
from junkward.mail.sources import SkippedFile, find_sources, read_source

SEPARATOR = b"From - Mon Jan  4 10:00:00 2027\n"


def read_items(path):
    return [item for source in find_sources([str(path)]) for item in read_source(source)]


def read_subjects(path):
    return [Message(item.raw).get_header("subject") for item in read_items(path)]


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("line_ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("prefix", [b">", b"\n>>"])
def test_escaped_separators_after_a_separator_are_skipped(tmp_path, count, line_ending, prefix):
    content = b"".join(
        SEPARATOR + (prefix + SEPARATOR) * ((index + 1) % 3) + b"Subject: %d\n\ntext\n\n" % index
        for index in range(count)
    )
    (tmp_path / "mbox").write_bytes(content.replace(b"\n", line_ending))
    assert read_subjects(tmp_path / "mbox") == list(map(str, range(count)))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_maildir_and_mbox_are_read(tmp_path, module):
    for name in ("cur", "new"):
        (tmp_path / name).mkdir()
    (tmp_path / "cur/1:2,SZ").write_bytes(module.compress(b"Subject: a\n\ntext\n"))
    (tmp_path / "new/2").write_bytes(module.compress((SEPARATOR + b"Subject: b\n\ntext\n\n") * 2))
    assert read_subjects(tmp_path) == ["a", "b", "b"]


def test_damaged_or_oversized_compressed_file_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_MESSAGE_BYTES", 1000)
    content = gzip.compress((SEPARATOR + b"Subject: b\n\ntext\n\n") * 100)
    for name, data, expected in (("a", content[:20], "damaged"), ("b", content, "Decompress")):
        (tmp_path / name).write_bytes(data)
        (item,) = read_items(tmp_path / name)
        assert isinstance(item, SkippedFile)
        assert expected in item.reason


def test_encoded_words_past_the_limit_are_not_searched_for_their_end():
    message = Message(b"Subject: =?utf-8?q?a?=\nTo: " + b"- (c) =??" * 10_000 + b"\n\ntext")
    assert (message.get_header("subject"), message.raw.count(b"=?")) == ("a", MAX_ENCODED_WORDS)
