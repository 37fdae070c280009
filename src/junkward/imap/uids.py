"""UID sets in commands and responses."""

import re
from collections.abc import Iterable, Iterator

# Yahoo accepts commands of 1,000 bytes, with at most 1,000 messages in each.
MAX_UID_SET_BYTES, MAX_UIDS_PER_COMMAND = 500, 500


def batch_uids(uids: Iterable[int]) -> Iterator[list[int]]:
    """Yield sorted batches, each of whose `format_uid_set` is within the limits."""
    batch: list[int] = []
    byte_count = 0
    for uid in sorted(uids):
        if len(batch) < 2 or batch[-2] != uid - 2:  # otherwise it replaces the end of a range
            byte_count += len(str(uid)) + 1
        if byte_count > MAX_UID_SET_BYTES or len(batch) == MAX_UIDS_PER_COMMAND:
            yield batch
            batch, byte_count = [], len(str(uid)) + 1
        batch.append(uid)
    if batch:
        yield batch


def format_uid_set(uids: Iterable[int]) -> bytes:
    ranges: list[list[int]] = []
    for uid in sorted(uids):
        if ranges and ranges[-1][1] == uid - 1:
            ranges[-1][1] = uid
        else:
            ranges.append([uid, uid])
    return b",".join(
        b"%d" % first if first == last else b"%d:%d" % (first, last) for first, last in ranges
    )


def parse_uid_set(uid_set: bytes) -> list[int]:
    uids: list[int] = []
    for uid_range in uid_set.split(b",")[:MAX_UIDS_PER_COMMAND]:
        if bounds := sorted(int(bound) for bound in re.findall(rb"\d{1,10}", uid_range)):
            uids += range(bounds[0], bounds[-1] + 1)[:MAX_UIDS_PER_COMMAND]
    return uids
