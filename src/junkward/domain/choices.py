"""The enumerated values of settings and command-line options. All of them are public."""

from enum import StrEnum


class Mode(StrEnum):
    MOVE = "move"
    FLAG = "flag"
    WATCH = "watch"

    @property
    def may_move(self) -> bool:
        return self is Mode.MOVE

    @property
    def may_set_keywords(self) -> bool:
        return self is not Mode.WATCH


class Security(StrEnum):
    TLS = "tls"
    STARTTLS = "starttls"
    NONE = "none"


class AuthMethod(StrEnum):
    PASSWORD = "password"
    MICROSOFT = "microsoft"
    GOOGLE = "google"


class ThresholdPreset(StrEnum):
    CAUTIOUS = "cautious"
    NORMAL = "normal"
    BOLD = "bold"


class DigestFrequency(StrEnum):
    WEEKLY = "weekly"
    DAILY = "daily"
    OFF = "off"


class Verdict(StrEnum):
    SPAM = "spam"
    UNSURE = "unsure"
    HAM = "ham"


class ReplayCondition(StrEnum):
    CLEAN = "clean"
    AS_USED = "as-used"
    NOISY = "noisy"
    SPARSE = "sparse"
