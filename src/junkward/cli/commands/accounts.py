"""`account list` and `account remove`."""

from argparse import Namespace

from junkward.cli import output
from junkward.cli.environment import open_store
from junkward.cli.prompts import confirm_action
from junkward.config.loading import load_settings
from junkward.config.paths import Paths
from junkward.services.serializers import serialize_account
from junkward.services.status import get_status


def list_accounts(options: Namespace) -> None:
    statuses = get_status(*open_store()).accounts
    if options.json:
        output.print_json(map(serialize_account, statuses))
    elif statuses:
        rows = (
            [s.account.name, s.account.login, s.account.mode, f"{s.state}; {s.describe_sync()}"]
            for s in statuses
        )
        output.print_table(["name", "login", "mode", "state"], rows)
    else:
        output.print_line("No account is set up. Add one with `junkward setup`.")


def remove_account(options: Namespace) -> None:
    from junkward.services import accounts

    paths = Paths.from_environment()
    settings = load_settings(paths.config_file)
    (account,) = settings.select_accounts(options.name)
    model = ", its own model" if account.has_own_model else ""
    question = f"Remove {account.name} ({account.login}), its secrets{model} and its history?"
    if not confirm_action(question, assume_yes=options.yes):
        return
    notices = accounts.remove_account(paths, account.name)
    output.print_line(f"Removed the account {account.name}. Its mail is unchanged.")
    if not account.has_own_model:
        output.print_line("What junkward learned from it remains. `forget --all` removes that too.")
    for notice in notices:
        output.print_line(notice)
    if len(settings.accounts) == 1:
        output.print_line("No account is left. `junkward service uninstall` stops the service.")
