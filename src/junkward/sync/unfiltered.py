"""Log a decision on each message that the user put in the Inbox, or that was junked at delivery."""

from collections import defaultdict
from collections.abc import Sequence

from junkward.domain.choices import Verdict
from junkward.domain.decisions import Decision, Disposition, Reason
from junkward.domain.history import IMPORT_REASONS, Action, create_import_entry
from junkward.domain.mailboxes import Role
from junkward.domain.messages import JUNK_STATES, Job, JobKind
from junkward.filtering.message_filter import MessageFilter
from junkward.storage.account_store import AccountStore
from junkward.sync.loader import MessageLoader, log_entries
from junkward.util.durations import MINUTE

IMPORT_MIN_COUNT = 50
IMPORT_WINDOW_SECONDS = 10 * MINUTE  # under IDLE, an import spans many scans


def log_unfiltered_messages(
    store: AccountStore, loader: MessageLoader, message_filter: MessageFilter, now: float
) -> None:
    if not (jobs := store.messages.find_jobs(JobKind.LOG_DECISION)):
        return
    logged_ids = store.history.find_logged_ids(job.message.id for job in jobs)
    due = [job for job in jobs if job.message.id not in logged_ids and _is_loggable(job)]
    with store.begin_write():
        due = _log_imports(store, due, now)
        reasons = {job.message.id: Reason(job.argument) for job in due}
        finished = (job.message for job in jobs if job.message.id not in reasons)
        store.messages.complete_jobs(JobKind.LOG_DECISION, finished)
    for batch in loader.load_messages(job.message for job in due):
        results, entries = message_filter.classify_messages(batch.features), []
        for index, decision in enumerate(results.decisions):
            action, reason = _select_outcome(decision, reasons[batch.items[index].message.id])
            entries.append(batch.build_history_entry(index, results, action, reason, now))
        with store.begin_write():
            store.commit_events(batch.create_verdict_events(results.get_effective_verdicts()), now)
            store.history.add_entries(store.account_id, entries)
            store.messages.complete_jobs(JobKind.LOG_DECISION, (i.message for i in batch.items))
        log_entries(entries)


def _select_outcome(decision: Decision, job_reason: Reason) -> tuple[Action, Reason]:
    if job_reason is Reason.DELIVERY_FILTER:
        return Action.MOVED, job_reason
    is_decisive = decision.disposition is Disposition.JUNK or (
        decision.verdict is Verdict.HAM and job_reason in IMPORT_REASONS
    )
    return Action.KEPT, job_reason if is_decisive else decision.reason


def _is_loggable(job: Job) -> bool:
    message = job.message
    is_only_in_junk = message.state in JUNK_STATES and not message.get_locations(Role.INBOX)
    is_consistent = is_only_in_junk == (job.argument == Reason.DELIVERY_FILTER)
    return bool(message.locations) and is_consistent and not message.is_exempt


def _log_imports(store: AccountStore, jobs: Sequence[Job], now: float) -> list[Job]:
    """Write one entry for each import, and return the jobs that belong to none."""
    remaining: list[Job] = []
    jobs_by_mailbox: defaultdict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        if job.argument in IMPORT_REASONS and (locations := job.message.get_locations(Role.INBOX)):
            jobs_by_mailbox[locations[0].mailbox.name].append(job)
        else:
            remaining.append(job)
    for name, group in jobs_by_mailbox.items():
        scope = (store.account_id, name, now - IMPORT_WINDOW_SECONDS)
        if (count := len(group) + store.history.count_imported(*scope)) < IMPORT_MIN_COUNT:
            remaining += group
            continue
        entry = create_import_entry(store.account_name, name, count, now)
        store.history.replace_imported(*scope, entry, count)
        log_entries([entry])
    return remaining
