"""IMAP flags and keywords. They are case-insensitive, so all are held in lower case."""

Flags = frozenset[str]

SEEN, ANSWERED, FLAGGED, DELETED = "\\seen", "\\answered", "\\flagged", "\\deleted"
JUNK, NOT_JUNK = "$junk", "$notjunk"
MOVED, RETURNED, UNSURE = "$junkwardmoved", "$junkwardreturned", "$junkwardunsure"

KEYWORD_NAMES = {
    JUNK: "$Junk",
    NOT_JUNK: "$NotJunk",
    MOVED: "$JunkwardMoved",
    RETURNED: "$JunkwardReturned",
    UNSURE: "$JunkwardUnsure",
}


def get_junk_keyword(flags: Flags) -> str:
    """Return JUNK, NOT_JUNK, or "" if neither or both are set. Thunderbird has its own names."""
    has_junk = JUNK in flags or "junk" in flags
    has_not_junk = NOT_JUNK in flags or "nonjunk" in flags or "notjunk" in flags
    if has_junk == has_not_junk:
        return ""
    return JUNK if has_junk else NOT_JUNK


def has_protective_flag(flags: Flags) -> bool:
    """Return True if `flags` show that the user treats the message as ham."""
    return (
        ANSWERED in flags
        or FLAGGED in flags
        or NOT_JUNK in flags
        or get_junk_keyword(flags) == NOT_JUNK
    )
