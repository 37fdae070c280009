"""`backup` and `restore`."""

import shlex
import time
from argparse import Namespace
from pathlib import Path

from junkward.cli.output import print_error, print_line
from junkward.cli.prompts import confirm_action
from junkward.config.loading import ConfigError, load_settings
from junkward.config.paths import Paths
from junkward.services import backups
from junkward.util.errors import JunkwardError
from junkward.util.locks import is_daemon_running


def create_backup(options: Namespace) -> None:
    path = Path(options.file).expanduser()
    backups.create_backup(Paths.from_environment(), path)
    print_line(f"Saved the config and the state to {path}.")
    print_line("It has senders and subjects, but no password or token.")


def restore_backup(options: Namespace) -> None:
    paths = Paths.from_environment()
    if is_daemon_running(paths.state_directory):
        raise JunkwardError(
            "junkward is running, so nothing was changed. Stop it first, for example with "
            "`junkward service uninstall`."
        )
    with backups.open_backup(paths, Path(options.file).expanduser()) as backup:
        date = time.strftime("%d %B %Y at %H:%M", time.localtime(backup.created_at))
        names = ", ".join(backup.config.get_account_names()) or "none"
        question = f"Replace the config and the state with those of {date} (accounts: {names})?"
        if not confirm_action(question, assume_yes=options.yes):
            return
        replaced_path = backups.restore_backup(paths, backup)
    print_line(f"Restored the backup of {date}.")
    if replaced_path:
        print_line(f"What it replaced is in {replaced_path}.")
    try:
        accounts = load_settings(paths.config_file).accounts
    except ConfigError as error:
        print_error(f"The restored config needs a change on this machine.\n{error}")
        return
    for account in accounts:
        has_file = account.password_file and account.password_file.exists()
        if not (account.password_command or has_file):
            command = f"junkward setup --name {shlex.quote(account.name)}"
            print_line(f"On a new machine, log in to {account.name} with: {command}")
    print_line("`junkward doctor` checks it all, and `junkward service install` starts it.")
