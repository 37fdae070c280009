"""The Flask application: its routes, its template helpers and its error pages."""

import logging
import re
from typing import Any
from urllib.parse import urlencode

from flask import Flask, render_template, request
from markupsafe import Markup, escape
from werkzeug.exceptions import HTTPException

from junkward.dashboard import actions, pages
from junkward.dashboard.feedback import Feedback
from junkward.dashboard.health import get_health
from junkward.services.application import Application
from junkward.util.errors import JunkwardError, UsageError, describe_error
from junkward.util.text import format_count, format_time, sanitize_text

log = logging.getLogger(__name__)


def create_app(application: Application) -> Flask:
    app, feedback = Flask(__name__), Feedback()
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for template_filter in (
        sanitize_text,
        format_count,
        format_time,
        format_code,
        get_display_name,
    ):
        app.add_template_filter(template_filter)
    app.add_template_global(build_page_path)
    app.add_template_global(feedback.can_undo, "can_undo")
    app.register_blueprint(pages.create_blueprint(application))
    app.register_blueprint(actions.create_blueprint(application, feedback))

    @app.context_processor
    def provide_layout_values() -> dict[str, Any]:
        notice = feedback.pop_notice(request.args.get("notice", ""))
        return {"health": get_health(application), "notice": notice}

    @app.errorhandler(Exception)
    def show_error(error: Exception) -> tuple[str, int]:
        if isinstance(error, HTTPException):
            message, status_code = "There is no such page.", error.code or 400
        else:
            message = describe_error(error)
            status_code = 404 if isinstance(error, UsageError) else 503
            if not isinstance(error, JunkwardError):
                log.error("The dashboard failed. %s", message)
        return render_template("error.html", message=message), status_code

    return app


def format_code(text: str) -> Markup:
    """Escape `text`, and show what is in backticks as code."""
    parts = re.split(r"`([^`]+)`", sanitize_text(text))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(p) if i % 2 else escape(p) for i, p in enumerate(parts))


def get_display_name(sender: str) -> str:
    return sender.rpartition("<")[0].strip(" \t\"'")


def build_page_path(**changes: object) -> str:
    """Return the current path and query, without the token. A value of None removes a key."""
    values = request.args.to_dict() | {"notice": None} | changes
    query = urlencode({key: value for key, value in values.items() if value})
    return f"{request.path}?{query}".removesuffix("?")
