from io import BytesIO

import pytest

from junkward.delivery.marking import CHUNK_BYTES, mark_header
from junkward.domain.choices import ThresholdPreset, Verdict
from junkward.domain.contributions import Contributions
from junkward.domain.decisions import Decision, Disposition, Reason
from junkward.domain.points import convert_decision
from junkward.mail.mime import Message
from junkward.mail.provider_verdict import has_own_junk_verdict

LONG_LINE = b"A: " + b"x" * (CHUNK_BYTES - 3) + b"X-Spam-Flag: no header\n"
OWN_STATUS = "X-Spam-Status: Yes, score=9.0\n\tversion=junkward-1\n"
PUBLIC_HOP = "Received: from localhost (a.example [93.184.216.34]) by mx with ESMTP\n"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"A: 1\n\nbody", b"V: 1\nA: 1\n\nbody"),
        (b"A: 1\r\n\r\nbody\n", b"V: 1\r\nA: 1\r\n\r\nbody\n"),
        (b"From a Mon\nA: 1\r\n", b"From a Mon\nV: 1\r\nA: 1\r\n"),
        (b"From : a\n\n", b"V: 1\nFrom : a\n\n"),
        (
            b"x-spam-flag : NO\nX-Spam-Status:\n a\n",
            b"V: 1\nx-spam-Prev-flag : NO\nX-Spam-Prev-Status:\n a\n",
        ),
        (
            b"X-Spam-Flags: 1\n\nX-Spam-Flag: body\n",
            b"V: 1\nX-Spam-Flags: 1\n\nX-Spam-Flag: body\n",
        ),
        (LONG_LINE + b"X-Spam-Flag: NO", b"V: 1\n" + LONG_LINE + b"X-Spam-Prev-Flag: NO"),
    ],
    ids=range(7),
)
def test_only_the_verdict_headers_change(raw, expected):
    stream = BytesIO(raw)
    assert b"".join(mark_header(["V: 1"], stream)) + stream.read() == expected


@pytest.mark.parametrize(
    ("log_odds", "disposition", "reason", "preset", "expected"),
    [
        (3.2, Disposition.JUNK, Reason.SCORE, ThresholdPreset.NORMAL, 6.0),
        (2.19, Disposition.KEEP, Reason.SCORE, ThresholdPreset.NORMAL, 4.9),
        (3.2, Disposition.KEEP, Reason.SCORE, ThresholdPreset.CAUTIOUS, 3.6),
        (900, Disposition.KEEP, Reason.ALLOW_LIST, ThresholdPreset.NORMAL, -45.0),
        (-900, Disposition.JUNK, Reason.BLOCK_LIST, ThresholdPreset.NORMAL, 55.0),
        (9, Disposition.KEEP, Reason.TOO_FEW_EXAMPLES, ThresholdPreset.NORMAL, 0),
    ],
)
def test_points_reach_five_exactly_for_junk(log_odds, disposition, reason, preset, expected):
    decision = Decision(Verdict.UNSURE, disposition, reason)
    verdict = convert_decision(decision, Contributions(log_odds, 0, 0, [], []), preset)
    assert (verdict.points, verdict.is_spam) == (expected, disposition is Disposition.JUNK)


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (OWN_STATUS + PUBLIC_HOP, True),
        ("Received: from mx by imap with LMTP id 1\n" + OWN_STATUS + PUBLIC_HOP, True),
        (PUBLIC_HOP + OWN_STATUS, False),
        (PUBLIC_HOP.replace("ESMTP", "LMTP") + OWN_STATUS, True),
        ("Received: from a (localhost [127.0.0.1]) by mx with ESMTP\n" + OWN_STATUS, False),
        (
            'Received: from [10.0.0.2] by mx with esmtp (envelope-from <"a with LMTP"@b>)\n'
            + OWN_STATUS,
            False,
        ),
        ("Received: from a.example by mx\n" + OWN_STATUS + PUBLIC_HOP, False),
        ("X-Spam-Status: Yes, version=4.0.1\n" + PUBLIC_HOP + OWN_STATUS, False),
        (OWN_STATUS.replace("Yes", "No") + PUBLIC_HOP, False),
    ],
)
def test_own_verdict_is_trusted_only_where_no_sender_can_put_it(header, expected):
    assert has_own_junk_verdict(Message(f"{header}\ntext".encode())) is expected
