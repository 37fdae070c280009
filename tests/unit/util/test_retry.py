from junkward.util.retry import Backoff, process_with_bisection


def test_bisection_processes_every_item_except_the_failing_ones():
    processed = []

    def process_batch(batch):
        if {3, 6} & set(batch):
            raise ValueError
        processed.extend(batch)

    failures = process_with_bisection(process_batch, range(8), ValueError)
    assert [item for item, _ in failures] == [3, 6]
    assert sorted(processed) == [0, 1, 2, 4, 5, 7]


def test_bisection_reaches_later_items_before_it_reports_a_failure():
    processed = []

    def process_batch(batch):
        if min(batch) < 10:
            raise ValueError
        processed.extend(batch)

    next(process_with_bisection(process_batch, range(32), ValueError))
    assert sorted(processed) == list(range(10, 32))


def test_backoff_doubles_up_to_its_maximum():
    for failure_count, limit in ((1, 10), (2, 20), (3, 40), (4, 60), (10_000, 60)):
        assert 0.75 * limit <= Backoff(10, 60).compute_delay(failure_count) <= limit
