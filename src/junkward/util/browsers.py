"""Detect whether this machine can open a URL."""

import webbrowser


def has_browser() -> bool:
    try:
        webbrowser.get()
    except webbrowser.Error:
        return False
    return True
