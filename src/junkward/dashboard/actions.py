"""The routes that change something. Each redirects to the page that it came from."""

import math
from collections.abc import Callable
from functools import wraps

from flask import Blueprint, abort, redirect, request
from werkzeug.wrappers import Response

from junkward.dashboard.feedback import Feedback, Notice
from junkward.dashboard.listing import create_rows
from junkward.domain.choices import Mode
from junkward.domain.decisions import Reason, SenderFacts, find_list_rule
from junkward.domain.history import HistoryEntry
from junkward.domain.sender_lists import SenderList
from junkward.reasons.descriptions import describe_location
from junkward.services import labeling, sender_lists
from junkward.services.application import Application
from junkward.services.preferences import change_setting
from junkward.storage.history import HistoryRepository
from junkward.storage.pause import PauseFile
from junkward.sync.session import AccountSession
from junkward.util.durations import HOUR, WEEK
from junkward.util.errors import JunkwardError, UsageError, describe_error

_NOTE_BY_MODE = {
    Mode.FLAG: "Flag mode moves nothing.",
    Mode.WATCH: "Watch mode moves nothing.",
}
_NOTE_BY_CONFLICT: dict[tuple[str, Reason | None], str] = {
    ("not spam", Reason.BLOCK_LIST): "The sender is still blocked. Its page can change that.",
    ("spam", Reason.ALLOW_LIST): "The sender is still allowed. Its page can change that.",
}


def create_blueprint(application: Application, feedback: Feedback) -> Blueprint:
    actions, database = Blueprint("actions", __name__), application.database
    history, paths = HistoryRepository(database), application.paths

    def register_action(action: Callable[[], Notice]) -> None:
        @actions.post(f"/{action.__name__.replace('_', '-')}")
        @wraps(action)
        def execute_action() -> Response:
            try:
                notice = action()
            except (JunkwardError, OSError) as error:
                notice = Notice(describe_error(error), is_error=True)
            return _redirect_to_origin(feedback.add_notice(notice))

    def get_latest_entry() -> HistoryEntry:
        message_id = request.form.get("message", type=int)
        for entry in history.find_by_short_id(request.form["fingerprint"]):
            if entry.message_id == message_id:
                return entry
        raise UsageError("That message is no longer in the history.")

    def open_session(entry: HistoryEntry) -> AccountSession:
        # The edit that made the config invalid may have been meant to change the mode.
        if application.config.get_error():
            raise UsageError("Nothing was changed, because the config has an error. Correct it.")
        (account,) = application.settings.select_accounts(entry.account_name)
        return application.open_session(account)

    def report_result(text: str, result: labeling.LabelResult, mode: Mode) -> Notice:
        (row,) = create_rows(database, [result.entry])
        notes = [describe_location(row.decision.location), _NOTE_BY_MODE.get(mode, "")]
        text = " ".join(filter(None, [text, *notes, result.error_message]))
        return Notice(text, bool(result.error_message), row)

    @register_action
    def label_message() -> Notice:
        if (label := request.form["label"]) not in ("spam", "not spam"):
            abort(400)
        entry = get_latest_entry()
        with open_session(entry) as session:
            result = labeling.label_message(session, entry, is_spam=label == "spam")
        if result.reversal:
            feedback.add_reversal(result.entry, result.reversal)
        notice = report_result(f"Marked as {label}.", result, session.account.mode)
        policy = application.settings.get_policy(session.account)
        rule = find_list_rule(SenderFacts(entry.sender_address), policy)
        if note := _NOTE_BY_CONFLICT.get((label, rule)):
            return notice._replace(text=f"{notice.text} {note}")
        return notice

    @register_action
    def undo_label() -> Notice:
        entry = get_latest_entry()
        reversal = feedback.get_reversal(entry)
        if not reversal or str(entry.created_at) != request.form["labeled_at"]:
            raise UsageError("That is already undone, or the message has been relabeled since.")
        with open_session(entry) as session:
            result = labeling.revert_label(session, entry, reversal)
        return report_result("Undone.", result, session.account.mode)

    @register_action
    def edit_list() -> Notice:
        form = request.form
        if form["list"] not in list(SenderList):
            abort(400)
        edit = sender_lists.remove_entries if "remove" in form else sender_lists.add_entries
        account_name = form.get("account") or None
        lines = edit(paths.config_file, SenderList(form["list"]), [form["entry"]], account_name)
        return Notice(" ".join([*lines, "That applies to new mail."]))

    @register_action
    def save_setting() -> Notice:
        key, value, account_name = (
            request.form["key"],
            request.form["value"],
            request.form.get("account"),
        )
        change_setting(paths.config_file, key, value, account_name or None)
        scope = f" of {account_name}" if account_name else ""
        return Notice(f"Saved. The {key}{scope} is now {value}.")

    @register_action
    def pause_filtering() -> Notice:
        hours = request.form.get("hours", math.inf, type=int)
        if not (math.isinf(hours) or 0 < hours * HOUR <= WEEK):
            abort(400)
        PauseFile(paths.state_directory).start_pause(hours * HOUR)
        return Notice("Paused. Mail that arrives is filtered when the pause ends.")

    @register_action
    def resume_filtering() -> Notice:
        PauseFile(paths.state_directory).end_pause()
        return Notice("Resumed.")

    return actions


def _redirect_to_origin(notice_id: str) -> Response:
    """The prefix keeps any value of `origin` within the dashboard."""
    origin, fragment = request.form.get("origin", "/"), request.form.get("anchor", "")
    if not (origin.startswith("/") and (origin + fragment).isprintable()):
        origin, fragment = "/", ""
    query = f"{'&' if '?' in origin else '?'}notice={notice_id}"
    return redirect(f"{request.script_root}{origin}{query}#{fragment}".removesuffix("#"), 303)
