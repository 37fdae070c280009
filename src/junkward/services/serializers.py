"""The public JSON form of each result. Every key is written out here, and none may change."""

import math
from typing import TYPE_CHECKING, Any

from junkward.domain.decisions import Decision
from junkward.domain.history import get_rule_text

if TYPE_CHECKING:  # a command imports only the service that it uses
    from junkward.config.settings import Settings
    from junkward.domain.labels import ExampleCounts
    from junkward.reasons.explanations import Explanation
    from junkward.reasons.history import DescribedEntry
    from junkward.services.classification import FileClassification
    from junkward.services.diagnostics import Finding
    from junkward.services.evaluation.backtest import BacktestResult
    from junkward.services.evaluation.metrics import ExperimentResult
    from junkward.services.sender_lists import ListEntry
    from junkward.services.status import AccountStatus, StatusReport
    from junkward.services.training import TokenStatistics
    from junkward.storage.outcome_counts import OutcomeCounts

Json = dict[str, Any]

TOKEN_COLUMNS = ("token", "probability", "spam", "ham")


def serialize_classification(result: "FileClassification") -> Json:
    return {
        "source": result.source_name,
        "score": result.score,
        **_serialize_decision(result.decision),
    }


def serialize_entry(described: "DescribedEntry") -> Json:
    return _serialize_past_entry(described) | {
        "summary": described.description.summary,
        "label": described.label,
        "location": described.location.mailbox_name or None,
    }


def _serialize_past_entry(described: "DescribedEntry") -> Json:
    """No later event changes these values."""
    entry = described.entry
    return {
        "id": entry.short_id,
        "account": entry.account_name,
        "at": entry.created_at,
        "sender": entry.sender,
        "subject": entry.subject,
        "folder": entry.mailbox_name,
        "score": entry.score,
        **_serialize_decision(entry.decision),
        "action": entry.action,
        "rule": entry.rule_text,
        "cause": described.description.cause,
    }


def serialize_explanation(explanation: "Explanation") -> Json:
    if explanation.history:
        summary = _serialize_past_entry(explanation.history)
    else:
        summary = {
            "id": explanation.short_id,
            "source": explanation.source_name,
            "sender": explanation.sender,
            "subject": explanation.subject,
            "score": explanation.score,
            **_serialize_decision(explanation.decision),
            "rule": get_rule_text(explanation.decision.reason),
            "cause": explanation.description.cause,
        }
    contributions = explanation.contributions
    return summary | {
        "reasons": [
            {"text": factor.text, "points_to": "spam" if factor.is_for_spam else "ham"}
            for factor in explanation.description.factors
        ],
        "tokens": [
            {"token": text, "share": value} | ({"description": description} if description else {})
            for text, value, description in explanation.get_terms()
        ],
        "other_tokens": contributions.other_tokens,
        "near_copy": contributions.near_duplicate,
        "baseline": contributions.baseline,
        "log_odds": contributions.log_odds,
    }


def serialize_status(report: "StatusReport") -> Json:
    from junkward.services.status import RECENT_DAYS

    return {
        "running": report.is_daemon_running,
        "lessons": _serialize_example_counts(report.example_counts),
        "models": {
            name: {
                "lessons": _serialize_example_counts(model.example_counts),
                "fitted_at": model.fitted_at,
            }
            for name, model in report.models.items()
        },
        "accounts": list(map(serialize_account, report.accounts)),
        "lately": {"days": RECENT_DAYS, **serialize_outcome_counts(report.recent_counts)},
        "problems": report.errors,
        "notes": report.notes,
        "paused": bool(report.pause_end_time),
        "paused_until": report.pause_end_time if 0 < report.pause_end_time < math.inf else None,
        "settings": report.settings and _serialize_settings(report.settings),
    }


def serialize_account(status: "AccountStatus") -> Json:
    account = status.account
    return {
        "name": account.name,
        "user": account.user,
        "host": account.host,
        "mode": status.mode,
        "model": account.model_name,
        "allow": account.allow,
        "block": account.block,
        "state": status.state,
        "last_pass_at": status.last_sync_at or None,
        "fault": status.error_message or None,
        "held": status.held_count,
    }


def serialize_outcome_counts(counts: "OutcomeCounts") -> Json:
    return {
        "caught": counts.true_positives,
        "missed": counts.false_negatives,
        "rescued": counts.false_positives,
    }


def serialize_list_entry(item: "ListEntry") -> Json:
    return {"list": item.sender_list, "entry": item.entry, "account": item.account_name}


def serialize_finding(finding: "Finding") -> Json:
    return {"state": finding.severity, "check": finding.check_name, "detail": finding.detail}


def serialize_token(token: "TokenStatistics") -> Json:
    values = (token.text, token.spam_probability, token.spam_count, token.ham_count)
    return dict(zip(TOKEN_COLUMNS, values, strict=True))


def serialize_experiment(experiment: str, result: "ExperimentResult") -> Json:
    metrics = result.compute_metrics()
    return {
        "experiment": experiment,
        "run": result.name,
        "spam": metrics.spam_count,
        "ham": metrics.ham_count,
        "lost": metrics.false_positives,
        "missed": metrics.false_negatives,
        "cost": metrics.cost,
        "ranking": metrics.roc_auc_complement,
        "accuracy": metrics.accuracy,
        "f1": metrics.f1,
        "precision": metrics.precision,
        "tn_rate": metrics.true_negative_rate,
        "tp_rate": metrics.true_positive_rate,
    }


def serialize_backtest(account_name: str, backtest: "BacktestResult") -> Json:
    false_positives = [
        {
            "sender": item.sender,
            "subject": item.subject,
            "folder": item.mailbox_name,
            "score": item.score,
        }
        for item in backtest.false_positives
    ]
    summary = serialize_experiment("backtest", backtest.result)
    return summary | {
        "run": account_name,
        "would_have_moved": false_positives,
        "first_time_ham": backtest.first_time_ham_count,
        "first_time_lost": backtest.first_time_false_positive_count,
    }


def _serialize_decision(decision: Decision) -> Json:
    verdict, disposition, reason = decision
    return {"verdict": verdict, "disposition": disposition, "reason": reason}


def _serialize_settings(settings: "Settings") -> Json:
    return {
        "caution": settings.threshold_preset,
        "digest": settings.digest_frequency,
        "history_days": settings.history_days,
        "allow": settings.allow,
        "block": settings.block,
        "dashboard": settings.has_dashboard,
        "dashboard_port": settings.dashboard_port,
        "serve": settings.server.is_in_daemon,
    }


def _serialize_example_counts(counts: "ExampleCounts") -> Json:
    return {"spam": counts.spam, "ham": counts.ham}
