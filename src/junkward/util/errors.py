"""Errors that are shown to the user. Each message names the cause and the remediation."""


class JunkwardError(Exception):
    exit_status = 1


class UsageError(JunkwardError):
    """Invalid arguments or an invalid config."""

    exit_status = 2


def describe_error(error: Exception) -> str:
    if isinstance(error, JunkwardError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Check the disk's free space and the directory's permissions."
    import traceback

    # Only the type and the location, because the exception's text may quote mail.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
    return f"junkward hit a bug ({location}). No mail is lost. Please report it."
