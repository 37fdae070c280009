import pytest
from hypothesis import given, strategies

from junkward.domain.mailboxes import MailboxStatus
from junkward.imap import responses, uids
from junkward.imap.fetch import parse_summary


@pytest.mark.parametrize(
    ("line", "expected_name", "expected_encoded_name"),
    [
        (b'() "/" INBOX', "INBOX", b"INBOX"),
        (rb'(\Junk) "." "a \"b\" \\"', 'a "b" \\', b'a "b" \\'),
        (b'() "/" a\tb', "a\tb", b"a\tb"),
        (b"() NIL 2026", "2026", b"2026"),
        ((b'() "/" {3}', b"a b"), "a b", b"a b"),
        (b'() "/" "&BCEEPwQwBDw-"', "Спам", b"&BCEEPwQwBDw-"),
        (b'() "/" "R&D"', "R&D", b"R&D"),
        ('() "/" "été"'.encode(), "été", "été".encode()),
        (b'() "/" "\xe9"', "\\xe9", b"\xe9"),
        (b'() "/" "&2AA-"', "&2AA-", b"&2AA-"),
    ],
)
def test_list_entry_keeps_the_servers_encoding(line, expected_name, expected_encoded_name):
    (entry,) = responses.parse_list_response([line, b"", None])
    assert (entry.name, entry.encoded_name) == (expected_name, expected_encoded_name)


def test_name_that_would_end_a_command_is_omitted():
    assert not list(responses.parse_list_response([(b'() "/" {9}', b"a\r\nb NOOP")]))


def test_status_ignores_the_mailbox_name():
    lines = [b'"a (UIDNEXT 9)" (messages 2 UIDVALIDITY 7 UIDNEXT 3)']
    assert responses.parse_status_responses(lines) == {b"a (UIDNEXT 9)": MailboxStatus(7, 3, 2, 0)}


def test_search_joins_lines_and_ignores_the_modseq():
    assert responses.parse_search_response([b"3 1", b"2 (MODSEQ 99 )", None]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("value", "expected"),
    [(12, 12), (b"9.3736e+06", 9_373_600), (b"inf", 0), (b"nan", 0), (None, 0), (1 << 70, 0)],
)
def test_number_is_an_integer_that_the_store_accepts(value, expected):
    assert responses.parse_number(value) == expected


def test_status_with_a_very_long_word_is_parsed():
    """A pattern that backtracks over the word would take hours."""
    lines = [b"a (" + b"X" * 2_000_000 + b" NIL UIDNEXT 3)"]
    assert responses.parse_status_responses(lines)[b"a"].uidnext == 3


def test_fetch_response_has_each_message_that_can_be_parsed():
    lines = [
        (b'1 (FLAGS (\\Seen) body[HEADER.FIELDS ("FROM" TO)]<0> {2}', b"ab"),
        (b' INTERNALDATE " 4-Jan-2027 11:00:00 +0100" BODY[]<0> {1}', b"c"),
        b" UID 7 EMAILID (M1))",
        b"7 (FLAGS (\\Deleted))",
        b"2 (UID 8 FLAGS ((( RFC822.SIZE 1)",
        b'3 (UID 9 BODY[] "a\\"b" BODY[1] NIL)',
    ]
    response = responses.parse_fetch_response(lines)
    assert parse_summary(7, response[7]) == (7, {"\\seen"}, 0, 1799056800, "b'M1'", b"ab")
    assert response[7][b"BODY["] == b"c"
    assert response.keys() == {7, 9}
    assert response[9] == {b"UID": b"9", b"BODY[": b'a"b'}


@given(
    strategies.sets(strategies.integers(1, 1500) | strategies.integers(1, 2**32 - 1), max_size=900)
)
def test_uid_batches_are_complete_and_within_the_limit(values):
    uid_sets = [uids.format_uid_set(batch) for batch in uids.batch_uids(values)]
    assert [uid for uid_set in uid_sets for uid in uids.parse_uid_set(uid_set)] == sorted(values)
    assert all(len(uid_set) <= uids.MAX_UID_SET_BYTES for uid_set in uid_sets)
