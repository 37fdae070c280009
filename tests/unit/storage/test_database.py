from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from junkward.storage.database import Database
from junkward.storage.examples import ExampleRepository


@pytest.fixture
def examples(tmp_path):
    with closing(Database(tmp_path)) as database:
        yield ExampleRepository(database)


def test_reader_neither_waits_for_a_writer_nor_sees_its_uncommitted_rows(examples):
    with ThreadPoolExecutor(1) as pool, examples.database.begin_write():
        examples.increment_revision()
        assert pool.submit(examples.get_metadata).result(timeout=5).revision == 0
    assert examples.get_metadata().revision == 1


def test_concurrent_writers_are_serialized(examples):
    with ThreadPoolExecutor(8) as pool:
        revisions = list(pool.map(lambda _: examples.increment_revision(), range(40)))
    assert sorted(revisions) == list(range(1, 41))


def test_write_inside_a_read_transaction_is_an_error(examples):
    with examples.database.begin_read(), pytest.raises(RuntimeError, match="inside begin_read"):
        examples.increment_revision()
