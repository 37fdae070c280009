"""Every command and option. Their names are public."""

import argparse
import math
import re
import time
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from junkward import __version__
from junkward.domain.choices import AuthMethod, Mode, ReplayCondition, Security, Verdict
from junkward.util.durations import DAY, HOUR, MINUTE, WEEK

MAX_PAUSE_SECONDS = 366 * DAY

_SECONDS_BY_UNIT = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_AGE = r"(\d{1,9}(?:\.\d+)?) ?([smhdw])(?:ec|in|our|r|ay|eek|inute|econd)?s?"
_PATH_HELP = "a message file, a directory of them, a Maildir, an mbox, or -"
_PATH_METAVARS = ("FILE", "PATH", "ID|PATH", "INDEX")

Parser = argparse.ArgumentParser


class _Commands:
    def __init__(self, parser: Parser) -> None:
        self._subparsers = parser.add_subparsers(metavar="COMMAND")
        self.parsers: list[Parser] = []

    def add_command(
        self,
        name: str,
        handler: str,
        summary: str,
        *,
        has_json: bool = False,
        account_help: str = "",
    ) -> Parser:
        """`handler` is `module:function` in `junkward.cli.commands`."""
        description = f"{summary[0].upper()}{summary[1:]}."
        parser = self._subparsers.add_parser(name, help=summary, description=description)
        parser.set_defaults(handler=handler)
        parser.add_argument("--home", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        if has_json:
            parser.add_argument(
                "--json", action="store_true", help="print one JSON object per line"
            )
        if account_help:
            parser.add_argument("--account", metavar="NAME", help=account_help)
        self.parsers.append(parser)
        return parser


def build_parser(path_completion: Any = None) -> Parser:
    """`path_completion` is shtab's completer for the arguments that are paths."""
    parser = Parser(
        prog="junkward",
        description="A personal spam filter for any IMAP account. With no command, it runs "
        "`setup` if there is no config, then `run`.",
    )
    parser.add_argument("--version", action="version", version=f"junkward {__version__}")
    parser.add_argument(
        "--home", metavar="DIRECTORY", help="keep the config and state here, like JUNKWARD_HOME"
    )
    parser.set_defaults(handler="run:set_up_and_run", once=False, log_file=None)
    commands = _Commands(parser)
    _add_daemon_commands(commands)
    _add_delivery_commands(commands)
    _add_setup_command(commands)
    _add_history_commands(commands)
    _add_correction_commands(commands)
    _add_control_commands(commands)
    _add_file_commands(commands)
    _add_evaluate_command(commands)
    if path_completion:
        for action in (action for command in commands.parsers for action in command._actions):
            if action.metavar in _PATH_METAVARS:
                action.complete = path_completion  # type: ignore[attr-defined]
    return parser


def _add_daemon_commands(commands: _Commands) -> None:
    add = commands.add_command
    demo = add("demo", "demo:run_demo", "watch it work on a sample account")
    demo.add_argument("--dashboard", action="store_true", help="then show the dashboard for it")
    _add_dashboard_options(demo)
    run = add("run", "run:run_daemon", "filter mail until stopped")
    run.add_argument("--once", action="store_true", help="sync once, finish any fit, and exit")
    run.add_argument("--log-file", metavar="FILE", help="log to this file, with rotation")
    add("status", "status:show_status", "show its state; exit 1 if it needs you", has_json=True)
    summary = "check everything, and give the remediation for each error"
    add("doctor", "doctor:run_doctor", summary, has_json=True, account_help="check only this one")
    service = add("service", "service:manage_service", "start at login")
    service.add_argument("action", choices=["install", "uninstall", "status"])
    add("repair", "maintenance:repair_store", "recover the training examples of a damaged store")
    completion = add("completion", "completion:print_script", "print a shell completion script")
    completion.add_argument("shell", choices=["bash", "zsh", "fish", "tcsh"])


def _add_delivery_commands(commands: _Commands) -> None:
    summary = "copy a message from standard input to standard output, with X-Spam headers"
    account_help = "use this account's model and rules"
    commands.add_command("filter", "delivery:run_filter", summary, account_help=account_help)
    serve = commands.add_command("serve", "delivery:run_server", "speak the spamd protocol")
    address = serve.add_mutually_exclusive_group()
    socket_help = "the default is spamd.sock in the state directory"
    address.add_argument("--socket", metavar="PATH", help=socket_help)
    port_type = _create_integer_parser(1, 65535)
    address.add_argument("--port", type=port_type, metavar="N", help="listen on TCP, on loopback")
    serve.add_argument("--host", metavar="ADDRESS", help="listen there instead of on loopback")
    serve.add_argument("--allow-tell", action="store_true", help="let TCP clients train it")


def _add_setup_command(commands: _Commands) -> None:
    setup = commands.add_command("setup", "setup:run_setup", "add an account, or log in again")
    add = setup.add_argument
    add("--address", help="the mail address")
    add("--name", help="the account's name in junkward")
    add("--host", help="the IMAP server, if discovery does not find it")
    add("--port", type=_create_integer_parser(1, 65535))
    add("--security", choices=_get_values(Security))
    add("--ca-file", metavar="FILE", help="trust this authority's certificates")
    add("--user", help="the login name, if it is not the address")
    add("--junk-folder", metavar="MAILBOX")
    source = setup.add_mutually_exclusive_group()
    source.add_argument("--password-command", metavar="COMMAND", help="it prints the password")
    source.add_argument("--password-stdin", action="store_true", help="read it from standard input")
    add("--password-file", metavar="FILE", help="store it in this private file, not the keyring")
    add("--auth", choices=_get_values(AuthMethod))
    add("--client-id", help="your OAuth2 client id")
    add("--client-secret", help="the secret that Google issues with a desktop client id")
    add("--oauth-url", metavar="URL", help="another OAuth2 authority, such as a tenant's")
    add("--device-code", action="store_true", help="log in to Microsoft from another device")
    add("--mode", choices=_get_values(Mode))
    add("--service", action=argparse.BooleanOptionalAction, help="start at login")
    add("--dashboard", action=argparse.BooleanOptionalAction, help="serve it while junkward runs")
    add("--yes", action="store_true", help="do not prompt, and accept the discovered server")


def _add_history_commands(commands: _Commands) -> None:
    def add(
        name: str, handler: str, summary: str, account_help: str = "only this account"
    ) -> Parser:
        return commands.add_command(
            name, handler, summary, has_json=True, account_help=account_help
        )

    log = add("log", "history:show_log", "list recent decisions and labels")
    log.add_argument(
        "text", nargs="*", help="only entries with these words in the sender or subject"
    )
    log.add_argument("--text", "--search", dest="search", metavar="TEXT", help="the same")
    log.add_argument("--verdict", choices=_get_values(Verdict))
    log.add_argument("--since", type=parse_timestamp, metavar="WHEN", help="1h, 7d or 2027-01-31")
    log.add_argument("--until", type=parse_timestamp, metavar="WHEN")
    limit_help = "0 for all; the default is 50, or all with --json"
    log.add_argument("--limit", type=_create_integer_parser(0), metavar="N", help=limit_help)
    summary, account_help = "give the reasons for a verdict", "use this account's model and rules"
    explain = add("explain", "classification:explain_message", summary, account_help)
    explain.add_argument("target", metavar="ID|PATH")
    digest = add("digest", "history:show_digest", "list what went to Junk, the most doubtful first")
    digest.add_argument(
        "--since", type=parse_timestamp, default="7d", metavar="WHEN", help="the default is 7d"
    )
    for parser in (log, explain):
        parser.add_argument("--verbose", "-v", action="store_true", help="add the exact numbers")
    summary = "review, search and change settings in a browser"
    dashboard = commands.add_command("dashboard", "dashboard:run_dashboard", summary)
    _add_dashboard_options(dashboard)
    token_help = "replace the secret in the URL of the daemon's dashboard"
    dashboard.add_argument("--reset-token", action="store_true", help=token_help)


def _add_correction_commands(commands: _Commands) -> None:
    add, account_help = commands.add_command, "only this account"
    summary = "move the spam that was already in the Inbox"
    sweep = add(
        "sweep", "corrections:sweep_inboxes", summary, has_json=True, account_help=account_help
    )
    summary = "permanently restore what junkward moved"
    undo = add("undo", "corrections:undo_moves", summary, has_json=True, account_help=account_help)
    undo.add_argument("ids", nargs="*", metavar="ID", help="the default is the latest move")
    undo.add_argument("--since", type=parse_timestamp, metavar="WHEN", help="all moves since then")
    undo.add_argument("--teach", action="store_true", help="also label them as ham")
    summary = "resolve the labels that are held after a bulk move"
    held = add("held", "corrections:resolve_holds", summary, account_help=account_help)
    resolution = held.add_mutually_exclusive_group(required=True)
    resolution.add_argument("--learn", action="store_true", help="label them as they were moved")
    resolution.add_argument("--discard", action="store_true", help="keep their previous labels")
    forget = add("forget", "maintenance:forget_examples", "remove a training example, or all data")
    forget.add_argument("targets", nargs="*", metavar="ID|PATH")
    forget.add_argument("--all", action="store_true", help="every example, and the history")
    for parser in (sweep, undo, forget):
        parser.add_argument("--yes", "-y", action="store_true", help="do not prompt")


def _add_control_commands(commands: _Commands) -> None:
    add = commands.add_command
    for name, summary in (("allow", "never junk a sender"), ("block", "always junk a sender")):
        parser = add(
            name, "sender_lists:edit_list", summary, has_json=True, account_help="only this account"
        )
        parser.set_defaults(sender_list=name)
        entry_help = "an address, a domain, list:LIST-ID or a message's id; none shows the list"
        parser.add_argument("entries", nargs="*", metavar="ENTRY", help=entry_help)
        parser.add_argument("--remove", action="store_true", help="take them off the list")
    add("pause", "pause:pause_filtering", "stop moving mail").add_argument(
        "--for",
        dest="duration_seconds",
        type=_parse_duration,
        default=math.inf,
        metavar="DURATION",
        help="such as 30m, 2h or 1d; the default is until `resume`",
    )
    add("resume", "pause:resume_filtering", "end a pause, and filter the mail that arrived")
    backup = add("backup", "backups:create_backup", "save the config and the state to one file")
    restore = add("restore", "backups:restore_backup", "replace them with those of a backup")
    for parser in (backup, restore):
        parser.add_argument("file", metavar="FILE")
    account = add("account", "accounts:list_accounts", "list or remove accounts", has_json=True)
    add = _Commands(account).add_command
    add("list", "accounts:list_accounts", "list the accounts", has_json=True)
    summary = "delete an account's settings, secrets and history, but none of its mail"
    remove = add("remove", "accounts:remove_account", summary)
    remove.add_argument("name", metavar="NAME")
    for parser in (restore, remove):
        parser.add_argument("--yes", "-y", action="store_true", help="do not prompt")


def _add_file_commands(commands: _Commands) -> None:
    def add(name: str, handler: str, summary: str, *, has_json: bool = False) -> Parser:
        account_help = "use this account's model and rules"
        return commands.add_command(
            name, handler, summary, has_json=has_json, account_help=account_help
        )

    _add_labeled_paths(add("train", "training:train_model", "train on mail in files"))
    summary = "classify mail in files, without training"
    classify = add("classify", "classification:classify_files", summary, has_json=True)
    classify.add_argument("paths", nargs="+", metavar="PATH", help=_PATH_HELP)
    refit = add("refit", "training:run_refit", "refit the model now")
    refit.add_argument("--force", action="store_true", help="even if known ham would become spam")
    summary = "list the Graham table, highest spam probability first"
    tokens = add("tokens", "training:list_tokens", summary, has_json=True)
    limit_type = _create_integer_parser(1)
    tokens.add_argument("--limit", type=limit_type, metavar="N", help="only the N at each end")
    tokens.add_argument("--csv", metavar="FILE", help="export it; - for standard output")


def _add_evaluate_command(commands: _Commands) -> None:
    evaluate = commands.add_command(
        "evaluate",
        "evaluate:run_evaluation",
        "measure its accuracy on a corpus or your account",
        has_json=True,
        account_help="back-test this account",
    )
    add, at_least_2 = evaluate.add_argument, _create_integer_parser(2)
    add("index", nargs="?", metavar="INDEX", help="a file of lines such as `spam data/1.eml`")
    _add_labeled_paths(evaluate)
    experiment_help = "the default is replay with a corpus, and backtest without"
    add("--experiment", choices=["replay", "paper", "slides", "backtest"], help=experiment_help)
    conditions = _get_values(ReplayCondition)
    add("--condition", choices=conditions, action="append", help="replay: the default is all")
    add("--folds", type=at_least_2, default=10, help="paper: the default is 10")
    add("--first", type=at_least_2, nargs="+", metavar="N", help="slides: the training set sizes")
    add("--words", type=_create_integer_parser(1), default=15, help="Graham: words that count (15)")
    add("--threshold", type=_parse_threshold, default=0.9, help="Graham: 0.9, or cv to tune it")
    add("--results", metavar="FILE", help="write each label, score and verdict as CSV")
    add("--plot", metavar="FILE", help="draw the ROC and learning curves (.png, .svg, .pdf)")


def _add_labeled_paths(parser: Parser) -> None:
    for flag in ("--spam", "--ham"):
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="PATH", help=_PATH_HELP
        )


def _add_dashboard_options(parser: Parser) -> None:
    port_type = _create_integer_parser(0, 65535)
    parser.add_argument("--port", type=port_type, default=0, help="the default is any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the URL")


def _get_values(choices: type[StrEnum]) -> list[str]:
    return [choice.value for choice in choices]


def parse_timestamp(text: str) -> float:
    """Parse an age, such as 7d, or an ISO date."""
    if (age_seconds := _match_duration(text)) is not None:
        return max(1.0, time.time() - age_seconds)
    from datetime import datetime

    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        message = f"{text!r} is not an age or a date. Write 30m, 1h, 7d or 2027-01-31."
        raise argparse.ArgumentTypeError(message) from None


def _parse_duration(text: str) -> float:
    if not 0 < (seconds := _match_duration(text) or 0) <= MAX_PAUSE_SECONDS:
        message = f"{text!r} is not a duration of up to a year. Write 30m, 2h or 1d."
        raise argparse.ArgumentTypeError(message)
    return seconds


def _match_duration(text: str) -> float | None:
    if not re.fullmatch(f"(?:{_AGE} ?)+", text := text.strip().lower()):
        return None
    return sum(float(count) * _SECONDS_BY_UNIT[unit] for count, unit in re.findall(_AGE, text))


def _create_integer_parser(minimum: int, maximum: int = 2**31) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or not minimum <= int(text) <= maximum:
            upper_bound = f" to {maximum}" if maximum < 2**31 else ""
            raise argparse.ArgumentTypeError(f"give an integer from {minimum}{upper_bound}")
        return int(text)

    return parse_integer


def _parse_threshold(text: str) -> float | None:
    if text == "cv":
        return None
    if not re.fullmatch(r"0?\.\d*[1-9]\d*", text):
        raise argparse.ArgumentTypeError("give a number between 0 and 1, such as 0.9, or cv")
    return float(text)
