"""The routes that change nothing."""

import time
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

from flask import Blueprint, abort, render_template, request

from junkward.classifier.prior.public_domains import is_shared_domain
from junkward.dashboard.listing import create_rows, list_messages, list_review_queue
from junkward.domain.decisions import SenderFacts, find_list_rule
from junkward.domain.history import CurrentLabel
from junkward.domain.mailboxes import FILING_ROLES, Role
from junkward.domain.sender_lists import SenderList, compute_specificity
from junkward.mail.domains import get_registrable_domain
from junkward.reasons.explanations import explain_history
from junkward.reasons.history import describe_entries
from junkward.services.application import Application
from junkward.services.sender_lists import get_entries, may_have_forged_address
from junkward.services.serializers import serialize_outcome_counts
from junkward.services.status import RECENT_DAYS
from junkward.storage.database import Database
from junkward.storage.history import HistoryQuery, HistoryRepository
from junkward.storage.outcome_counts import count_outcomes

CHART_DAYS = 30

_LABELS_BY_FILTER = {
    "spam": (CurrentLabel.SPAM, CurrentLabel.MARKED_SPAM, CurrentLabel.BLOCKED),
    "not spam": (CurrentLabel.HAM, CurrentLabel.MARKED_HAM, CurrentLabel.ALLOWED),
    "unsure": (CurrentLabel.UNSURE,),
    "corrected": (CurrentLabel.MARKED_SPAM, CurrentLabel.MARKED_HAM),
    "blocked": (CurrentLabel.BLOCKED,),
    "allowed": (CurrentLabel.ALLOWED,),
}
_UNTRACKED_FILTER = "gone"
_ROLES_BY_FILTER = {
    "inbox": (Role.INBOX,),
    "junk": (Role.JUNK,),
    "filed": FILING_ROLES,
    "trash": (Role.TRASH,),
    _UNTRACKED_FILTER: (),
}


def create_blueprint(application: Application) -> Blueprint:
    pages, database = Blueprint("pages", __name__), application.database
    history = HistoryRepository(database)

    @pages.get("/")
    def show_overview() -> str:
        listing, days = list_review_queue(database), _get_chart_days(database)
        return render_template("overview.html", recent_days=RECENT_DAYS, listing=listing, days=days)

    @pages.get("/health")
    def show_health() -> str:
        return render_template("health.html")

    @pages.get("/history")
    def show_history() -> str:
        search = {key: request.args.get(key, "") for key in ("q", "label", "location", "account")}
        query = HistoryQuery(
            account_name=search["account"],
            text=search["q"],
            labels=_LABELS_BY_FILTER.get(search["label"], ()),
            roles=_ROLES_BY_FILTER.get(search["location"], ()),
            is_untracked=search["location"] == _UNTRACKED_FILTER,
        )
        return render_template(
            "history.html",
            listing=list_messages(database, query),
            search=search,
            labels=_LABELS_BY_FILTER,
            locations=_ROLES_BY_FILTER,
            accounts=[account.name for account in application.settings.accounts],
        )

    @pages.get("/message/<int:message_id>/<fingerprint>")
    def show_message(message_id: int, fingerprint: str) -> str:
        entries = [e for e in history.find_by_short_id(fingerprint) if e.message_id == message_id]
        if not entries:
            abort(404)
        return render_template(
            "message.html",
            row=create_rows(database, entries[:1])[0],
            explanation=explain_history(database, entries[0]),
            timeline=list(describe_entries(database, entries[::-1])),
        )

    @pages.get("/sender")
    def show_sender() -> str:
        if "@" not in (address := request.args.get("address", "").strip().lower()):
            abort(404)
        settings, domain = application.settings, address.rpartition("@")[2]
        listing = list_messages(database, HistoryQuery(sender_address=address))
        entries = [item for name in SenderList for item in get_entries(settings, name)]
        return render_template(
            "sender.html",
            address=address,
            domain="" if is_shared_domain(get_registrable_domain(domain)) else domain,
            listing=listing,
            may_be_forged=any(
                may_have_forged_address(row.decision.entry, settings) for row in listing.rows
            ),
            list_entries=[item for item in entries if compute_specificity([item.entry], address)],
            rules={
                account.name: find_list_rule(
                    SenderFacts(address, may_be_forged=account.is_own_address(address)),
                    settings.get_policy(account),
                )
                for account in settings.accounts
            },
        )

    @pages.get("/settings")
    def show_settings() -> str:
        settings = application.settings
        return render_template(
            "settings.html",
            settings=settings,
            lists={name: get_entries(settings, name) for name in SenderList},
            config_file=application.paths.config_file,
        )

    return pages


def _get_chart_days(database: Database) -> list[dict[str, Any]]:
    days = [date.today() - timedelta(age) for age in range(CHART_DAYS - 1, -2, -1)]
    with database.begin_read():
        return [
            {"label": f"{day.day} {day:%b}"}
            | serialize_outcome_counts(
                count_outcomes(database, *(time.mktime(d.timetuple()) for d in (day, next_day)))
            )
            for day, next_day in pairwise(days)
        ]
