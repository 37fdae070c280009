"""Change the settings that a web page may change."""

from pathlib import Path

from junkward.config.writing import edit_config
from junkward.util.errors import UsageError

# An allowlist: password_command runs in a shell, and host, ca_file and oauth_url decide where
# the credentials go.
EDITABLE_GENERAL_KEYS, EDITABLE_ACCOUNT_KEYS = ("caution", "digest"), ("mode",)


def change_setting(path: Path, key: str, value: str, account_name: str | None) -> None:
    if key not in (EDITABLE_ACCOUNT_KEYS if account_name else EDITABLE_GENERAL_KEYS):
        raise UsageError(f"The dashboard cannot change {key[:50]!r}. Edit {path} instead.")
    with edit_config(path) as (document, settings):
        settings.select_accounts(account_name)  # it rejects an unknown name
        document.set_value(key, value, account_name)
