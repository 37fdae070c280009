import zlib
from io import BytesIO

import pytest
from more_itertools import sliced

from junkward.delivery import protocol
from junkward.delivery.protocol import Command, ProtocolError, Status, read_request

CHECK = b"CHECK SPAMC/1.5\r\n"
ZLIB = CHECK + b"Compress: zlib\r\n\r\n"


def parse_request(data, chunk_size=4096):
    chunks, message_file = sliced(data, chunk_size), BytesIO()
    return read_request(lambda: next(chunks, b""), message_file), message_file.getvalue()


@pytest.mark.parametrize("chunk_size", [1, 7, 4096])
@pytest.mark.parametrize(
    ("data", "expected_command", "expected_message"),
    [
        (CHECK + b"content-LENGTH: 4\r\nOther: x\r\n\r\nbody and more", Command.CHECK, b"body"),
        (CHECK + b"Content-length: 0\r\n\r\n", Command.CHECK, b""),
        (b"REPORT SPAMC/1.0\n\nto the end", Command.REPORT, b"to the end"),
        (ZLIB + zlib.compress(b"x" * 200_000), Command.CHECK, b"x" * 200_000),
        (b"PING SPAMC/1.2\r\n", Command.PING, b""),
    ],
    ids=range(5),
)
def test_request_is_read_in_any_chunks(data, chunk_size, expected_command, expected_message):
    request, message = parse_request(data, chunk_size)
    assert (request.command, message) == (expected_command, expected_message)


@pytest.mark.parametrize(
    ("data", "expected_status"),
    [
        (b"POST / HTTP/1.1\r\n\r\nTELL SPAMC/1.5\r\n\r\n", Status.EX_PROTOCOL),
        (b"LEARN SPAMC/1.5\r\n\r\n", Status.EX_PROTOCOL),
        (CHECK + b"A: b\r\n" * 10_000 + b"\r\n", Status.EX_PROTOCOL),
        (CHECK + b"Content-length: -1\r\n\r\n", Status.EX_PROTOCOL),
        (CHECK + b"Content-length: 9\r\n\r\nshort", Status.EX_PROTOCOL),
        (CHECK + b"Content-length: 1001\r\n\r\n", Status.EX_DATAERR),
        (CHECK + b"\r\n" + b"x" * 1001, Status.EX_DATAERR),
        (CHECK + b"Compress: gzip\r\n\r\n", Status.EX_PROTOCOL),
        (ZLIB + zlib.compress(bytes(100_000)), Status.EX_DATAERR),
        (ZLIB + zlib.compress(b"text")[:-3], Status.EX_DATAERR),
        (ZLIB + b"text", Status.EX_DATAERR),
    ],
    ids=range(11),
)
def test_invalid_or_oversized_request_is_an_error(data, expected_status, monkeypatch):
    monkeypatch.setattr(protocol, "MAX_MESSAGE_BYTES", 1000)
    with pytest.raises(ProtocolError) as error:
        parse_request(data)
    assert error.value.status is expected_status
