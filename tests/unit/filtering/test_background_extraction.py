from contextlib import closing

import psutil
import pytest

from junkward.filtering import background_extraction
from junkward.filtering.background_extraction import (
    MIN_BACKGROUND_BYTES,
    BackgroundExtractor,
    ExtractionTask,
    extract_batch,
)
from tests.support.messages import create_many, create_spam


def get_content(batch):
    return batch and (batch.features.token_sets.hashes.tolist(), batch.headings)


@pytest.mark.parametrize("is_killed", [False, True])
def test_results_equal_those_of_this_process_or_are_none(monkeypatch, is_killed):
    monkeypatch.setattr(background_extraction, "count_workers", lambda: 2)
    tasks = [ExtractionTask(create_many(create_spam, 200), None, False) for _ in range(3)]
    earlier_children = set(psutil.Process().children())
    with closing(BackgroundExtractor()) as extractor:
        getters = [extractor.submit_task(task, MIN_BACKGROUND_BYTES) for task in tasks]
        (child,) = set(psutil.Process().children()) - earlier_children
        if is_killed:
            child.kill()
        results = [get_content(get_batch()) for get_batch in reversed(getters)]
        assert is_killed or child.status() != psutil.STATUS_ZOMBIE
    assert results == [None if is_killed else get_content(extract_batch(t)) for t in tasks[::-1]]
    assert not child.is_running()
