"""`setup`: from an address to a running filter."""

import os
from argparse import Namespace
from contextlib import closing
from dataclasses import replace

from junkward.cli import output
from junkward.cli.environment import open_application
from junkward.cli.prompts import prompt_choice
from junkward.cli.reports import print_backtest
from junkward.cli.wizard.account_builder import AccountBuilder
from junkward.cli.wizard.credentials import configure_login
from junkward.cli.wizard.server import configure_server
from junkward.config.loading import load_settings, read_config
from junkward.config.paths import Paths
from junkward.config.settings import Account
from junkward.config.writing import ConfigDocument, edit_config, save_account
from junkward.domain.choices import Mode
from junkward.services.autostart import create_service_manager
from junkward.storage.accounts import AccountRepository
from junkward.util.errors import JunkwardError
from junkward.util.locks import is_daemon_running


def run_setup(options: Namespace) -> None:
    if not set_up_account(options):
        output.print_line("All set. Run `junkward` to start filtering.")


def set_up_account(options: Namespace) -> bool:
    """Return True if a daemon now filters the account."""
    paths = Paths.from_environment()
    builder = AccountBuilder(options, paths, load_settings(paths.config_file))
    configure_server(builder)
    password = configure_login(builder)
    account = builder.build_account()
    mode = options.mode or account.mode.value
    is_mode_undecided = not options.mode and (not builder.existing or mode == Mode.WATCH)
    will_prompt = builder.is_interactive and is_mode_undecided
    # Saved now, so that an interrupted initial sync resumes. Nothing moves before the answer.
    save_account(paths.config_file, builder.values | {"mode": "watch" if will_prompt else mode})
    output.print_line(f"Saved the account as {account.name!r} in {paths.config_file}.")
    _train_and_backtest(replace(account, mode=Mode.WATCH), password)
    if will_prompt:
        mode = prompt_choice("Move spam to Junk, or only watch for now?", ["move", "watch"], mode)
        save_account(paths.config_file, {"name": account.name, "mode": mode})
    # A command line that says how junkward runs gets no further question about that.
    may_prompt = builder.is_interactive and not builder.existing and options.service is None
    _offer_dashboard(paths, options, is_interactive=may_prompt)
    if is_daemon_running(paths.state_directory):
        os.utime(paths.config_file)
        output.print_line("All set. The running junkward reloads the config.")
        return True
    return _offer_service(paths, options, is_interactive=builder.is_interactive)


def _train_and_backtest(account: Account, password: str | None) -> None:
    from junkward.filtering.refit import refit_model
    from junkward.services.evaluation.backtest import run_backtest

    with closing(open_application()) as application:
        if AccountRepository(application.database, account).get_state().has_inbox_report:
            return
        with application.open_session(account, password=password) as session:
            progress = output.create_progress_bar("Training on your mail")
            session.sync_until_idle(refit_model, is_training_only=True, report_progress=progress)
            counts = session.model_cache.examples.count_examples()
            output.print_line(f"Trained on {counts.spam:,} spam and {counts.ham:,} ham (not spam).")
            if shortfall := counts.describe_shortfall():
                output.print_line(
                    f"{shortfall} It trains as you move spam to Junk and file the rest."
                )
            if not counts.has_enough_ham:
                return
            refit_model(session.model_cache)
            output.print_line("Testing on your own mail, oldest first...")
            print_backtest(account.name, run_backtest(session), as_json=False)


def _offer_dashboard(paths: Paths, options: Namespace, *, is_interactive: bool) -> None:
    should_serve = options.dashboard
    is_undecided = ConfigDocument(read_config(paths.config_file)).get_value("dashboard") is None
    if should_serve is None and is_interactive and is_undecided:
        question = "Keep a dashboard for your browser available while junkward runs?"
        should_serve = prompt_choice(question, ["yes", "no"], "no") == "yes"
    if should_serve is None:
        return
    with edit_config(paths.config_file) as (document, _):
        document.set_value("dashboard", should_serve)
    if should_serve:
        output.print_line("`junkward dashboard` opens it, and prints an address to bookmark.")


def _offer_service(paths: Paths, options: Namespace, *, is_interactive: bool) -> bool:
    manager, should_install = create_service_manager(paths), options.service
    if should_install is None and is_interactive and manager.is_available():
        answer = prompt_choice("Start junkward now and at every login?", ["yes", "no"], "yes")
        should_install = answer == "yes"
    if not should_install:
        return False
    try:
        manager.install()
    except JunkwardError as error:
        if options.service:
            raise
        output.print_error(str(error))
        return False
    output.print_line("All set. junkward is running, and starts at login. See `junkward status`.")
    return True
