"""Presets for the large providers. Capabilities always come from the server itself."""

import re
from typing import NamedTuple

from junkward.domain.choices import AuthMethod


class Preset(NamedTuple):
    host: str
    domain_pattern: str
    login_instructions: str
    mx_suffixes: tuple[str, ...] = ()
    auth: AuthMethod = AuthMethod.PASSWORD
    is_user_local_part: bool = False


_COUNTRY_SUFFIX = r"\.(?:com|[a-z]{2}|com?\.[a-z]{2})"
_ENABLE_IMAP = "Enable IMAP in the webmail's settings. With two-factor login, use an app password."

PRESETS = (
    Preset(
        "imap.gmail.com",
        r"gmail\.com|googlemail\.com",
        "Gmail needs an app password: https://myaccount.google.com/apppasswords "
        "(2-Step Verification must be on).",
        ("google.com", "googlemail.com"),
    ),
    Preset(
        "outlook.office365.com",
        rf"(?:outlook|hotmail|live){_COUNTRY_SUFFIX}|msn\.com",
        "Microsoft accepts only OAuth2. Register an app at https://entra.microsoft.com (App "
        "registrations): any account type, redirect http://localhost for desktop apps, public "
        "client flows on. Its Application ID is the client id.",
        ("protection.outlook.com",),
        auth=AuthMethod.MICROSOFT,
    ),
    Preset(
        "imap.mail.me.com",
        r"icloud\.com|me\.com|mac\.com",
        "iCloud needs an app-specific password: https://account.apple.com, under Sign-In and "
        "Security.",
        ("mail.icloud.com",),
        is_user_local_part=True,
    ),
    Preset(
        "imap.mail.yahoo.com",
        rf"yahoo(?!\.co\.jp){_COUNTRY_SUFFIX}|ymail\.com|rocketmail\.com",
        "Yahoo needs an app password: https://login.yahoo.com/account/security.",
        ("yahoodns.net",),
    ),
    Preset(
        "imap.aol.com",
        rf"aol{_COUNTRY_SUFFIX}|aim\.com",
        "AOL needs an app password: https://login.aol.com/account/security.",
    ),
    Preset(
        "imap.fastmail.com",
        r"fastmail\.(?:com|fm)",
        "Fastmail needs an app password: Settings, Privacy & Security, on https://app.fastmail.com.",
        ("messagingengine.com",),
    ),
    Preset("imap.gmx.net", r"gmx\.(?:net|de|at|ch)", _ENABLE_IMAP),
    Preset("imap.gmx.com", r"gmx\.(?:com|us|co\.uk|fr)", _ENABLE_IMAP),
    Preset("imap.web.de", r"web\.de", _ENABLE_IMAP),
    Preset("imap.zoho.com", r"zoho\.com|zohomail\.com", _ENABLE_IMAP),
    Preset("imap.zoho.eu", r"zoho\.eu|zohomail\.eu", _ENABLE_IMAP),
)


def find_preset_by_address(address: str) -> Preset | None:
    domain = address.partition("@")[2].lower()
    return next((item for item in PRESETS if re.fullmatch(item.domain_pattern, domain)), None)


def find_preset_by_host(host: str) -> Preset | None:
    return next((preset for preset in PRESETS if preset.host == host.lower()), None)


def find_preset_by_mx(mx_host: str) -> Preset | None:
    for preset in PRESETS:
        if any(f".{mx_host}".endswith(f".{suffix}") for suffix in preset.mx_suffixes):
            return preset
    return None
