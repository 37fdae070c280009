"""Obtain a password or an OAuth2 token, verify it with the server, and store it."""

import getpass
import re
import shutil
import sys
from contextlib import closing
from dataclasses import replace

from junkward.cli import output
from junkward.cli.wizard.account_builder import AccountBuilder
from junkward.config.credentials import read_password, store_password
from junkward.config.providers import find_preset_by_address, find_preset_by_host
from junkward.config.schema import is_valid_address
from junkward.config.system_keyring import CredentialError, has_keyring
from junkward.domain.choices import AuthMethod, Mode
from junkward.imap.errors import LoginError
from junkward.imap.login import connect_account
from junkward.imap.roles import discover_mailbox_roles
from junkward.util.browsers import has_browser
from junkward.util.errors import UsageError

# Fewer than the number of failures after which providers lock an account.
MAX_LOGIN_ATTEMPTS = 3


def configure_login(builder: AccountBuilder) -> str | None:
    """Return the password, or None for OAuth2."""
    preset = find_preset_by_host(builder.build_account().host)
    defaults = builder.existing or preset
    auth = AuthMethod(builder.options.auth or (defaults.auth if defaults else AuthMethod.PASSWORD))
    if preset and auth is preset.auth:
        output.print_line(preset.login_instructions)
    if auth is AuthMethod.PASSWORD:
        builder.values["auth"] = None
        if preset and preset.is_user_local_part:
            _configure_icloud_user(builder)
        return _configure_password(builder)
    _configure_oauth(builder, auth)
    return None


def _configure_icloud_user(builder: AccountBuilder) -> None:
    """An address at a custom domain cannot log in to iCloud."""
    user = builder.build_account().user
    if "@" not in user or find_preset_by_address(user) or builder.options.user:
        return
    question = "iCloud does not accept a custom domain as the login. Your @icloud.com address"
    answer = builder.prompt_value(question, "--user with the name before @icloud.com")
    builder.values["user"] = answer.partition("@")[0] or user
    builder.values.setdefault("addresses", [user, *filter(is_valid_address, [answer])])


def _configure_oauth(builder: AccountBuilder, auth: AuthMethod) -> None:
    from junkward.imap.oauth import create_provider

    builder.values["auth"] = auth.value
    for key in ("client_id", "client_secret") if auth is AuthMethod.GOOGLE else ("client_id",):
        value = getattr(builder.options, key) or getattr(builder.existing, key, "")
        question = f"Your {key.replace('_', ' ')} (see docs/providers.md)"
        while not value:
            value = builder.prompt_value(question, f"--{key.replace('_', '-')}")
        builder.values[key] = value
    is_headless = auth is AuthMethod.MICROSOFT and not has_browser()
    provider = create_provider(builder.build_account(), builder.paths.state_directory)
    provider.log_in(output.print_line, use_device_code=builder.options.device_code or is_headless)
    _verify_login(builder, None)


def _configure_password(builder: AccountBuilder) -> str:
    failure_count, last_error = 0, None
    while True:
        try:
            password, is_new = _get_password(builder, last_error)
            _verify_login(builder, password)
            if is_new:
                store_password(builder.build_account(), password)
            return password
        except (LoginError, CredentialError) as error:
            last_error = error
            if isinstance(error, LoginError):
                failure_count += 1
            if failure_count == MAX_LOGIN_ATTEMPTS:
                raise LoginError(
                    f"The login failed {failure_count} times; more attempts could lock the "
                    "account. Check whether it requires an app password, or another --user."
                ) from error
            builder.print_or_raise(error)


def _get_password(builder: AccountBuilder, last_error: Exception | None) -> tuple[str, bool]:
    """Return the password, and whether it still has to be stored."""
    account, is_first_attempt = builder.build_account(), last_error is None
    is_piped = is_first_attempt and builder.options.password_stdin
    has_file = account.password_file and account.password_file.exists()
    is_stored = (
        account.password_command or has_file or (builder.existing and not builder.is_interactive)
    )
    if is_first_attempt and is_stored and not is_piped:
        return read_password(account), False
    if not account.password_file and (
        account.password_command or isinstance(last_error, CredentialError) or not has_keyring()
    ):
        if command := _prompt_password_command(builder):
            builder.values["password_command"] = command
            return read_password(builder.build_account()), False
        file_name = f"password-{re.sub(r'[^A-Za-z0-9-]', '_', account.name)}"
        password_file = str(builder.paths.state_directory / file_name)
        builder.values |= {"password_command": None, "password_file": password_file}
    if is_piped:
        password = sys.stdin.readline().rstrip("\r\n")
    elif builder.is_interactive:
        password = getpass.getpass(f"Password for {account.login}: ")
    else:
        raise UsageError("setup needs --password-stdin or --password-command, or a terminal.")
    if not password:
        raise LoginError("The password was empty. Type or paste it; it is not displayed.")
    return password, True


def _prompt_password_command(builder: AccountBuilder) -> str:
    """Return a command that prints the password, or "" to store it in a private file."""
    if builder.is_interactive and not builder.build_account().password_command:
        output.print_line("This machine has no keyring to store the password in.")
    answer = builder.prompt_value(
        "A command that prints the password, or Enter to store it in a file only you can read",
        "--password-command, or --password-file where there is no keyring",
    )
    # A password that is typed here by mistake must not be executed or saved as a command.
    is_builtin = answer.startswith(("echo ", "type "))
    if answer and not is_builtin and not shutil.which(answer.split()[0].strip("'\"")):
        raise CredentialError(
            "That is not a command on this machine. An example is: pass show mail"
        )
    return answer


def _verify_login(builder: AccountBuilder, password: str | None) -> None:
    account = builder.build_account()
    account = replace(account, mode=Mode(builder.options.mode or account.mode))
    with closing(connect_account(account, builder.paths.state_directory, password)) as client:
        roles = discover_mailbox_roles(client, account)
    suffix = "" if roles.has_junk else ", which will be created"
    output.print_line(f"Logged in. Spam will go to {roles.junk_name}{suffix}.")
