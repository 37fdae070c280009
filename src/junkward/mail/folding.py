"""Normalize text, so that diacritics, homoglyphs and invisible characters change no token."""

import re
import unicodedata
from functools import lru_cache

# Latin letters that Unicode does not decompose. Vietnamese needs đ.
_UNDECOMPOSABLE_LETTERS = str.maketrans(
    "đðłøıħŧɑɡᴀʙᴄᴅᴇɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ", "ddloihtagabcdeghijklmnoprstuvwyz"
)
_HOMOGLYPHS = str.maketrans(
    "авсԁеһніјкӏморԛѕтуѵԝхαβεζηικμνορτυχϲϳօսոհ", "abcdehhijklmopqstyvwxabezhikmvoptuxcjounh"
)
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"
_NON_ASCII_RUN = re.compile(r"([^\x00-\x7f][^\x00-\x7f]{0,99})")
_HOMOGLYPH_SCRIPTS = re.compile("[\u0370-\u058f]")
_LETTERS = re.compile("[A-Za-z\u0370-\u058f]+")
# After folding, only marks and spaced symbols are neither ASCII nor word characters. A mark of
# another script has no meaning on a Latin letter, and neither has the Arabic elongation U+0640.
_STRAY_MARKS = re.compile(
    r"(?:[^\w\x00-\x7f]|\u0640)(?<![^\x00-\x7f].)(?:[^\w\x00-\x7f]|\u0640)*+(?:(?<! .)|(?! ))"
)
_UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}"
)


class _FoldingTable(dict[int, str]):
    """A translation table that computes each entry on first use."""

    def __missing__(self, code_point: int) -> str:
        folded = _fold_character(chr(code_point))
        if code_point < 0x20000:
            self[code_point] = folded
        return folded


def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or character in _BLANK_LETTERS or "\ufe00" <= character <= "\ufe0f":
        return ""
    if category == "Sc":
        return "$"
    if character in "‘’":
        return "'"
    decomposed = unicodedata.normalize("NFKD", character).casefold()
    # Only Latin, Greek and Cyrillic diacritics are removed: Thai and Hindi marks are letters.
    unaccented = "".join(c for c in decomposed if not "\u0300" <= c <= "\u036f")
    letters = unicodedata.normalize("NFC", unaccented).translate(_UNDECOMPOSABLE_LETTERS)[:4]
    if category == "So" and not letters.isalnum() and character != "\ufffd":
        return f" {character} "
    return "".join(
        c if c.isascii() or unicodedata.category(c)[0] in "LMN" else " " for c in letters
    )


_FOLDING_TABLE = _FoldingTable()


@lru_cache(maxsize=2048)
def _fold_run(run: str) -> str:
    # Runs are short, because normalization is quadratic in a sequence of combining marks.
    return unicodedata.normalize("NFC", run).translate(_FOLDING_TABLE)


def fold_text(text: str) -> str:
    """Remove diacritics and invisible characters, replace homoglyphs, split unspaced scripts."""
    if text.isascii():
        return text
    pieces = _NON_ASCII_RUN.split(text)
    pieces[1::2] = map(_fold_run, pieces[1::2])
    text = "".join(pieces)
    if text.isascii():
        return text
    if _HOMOGLYPH_SCRIPTS.search(text):
        text = _replace_homoglyphs(text)
    text = _STRAY_MARKS.sub("", text)
    return _UNSPACED_SCRIPTS.sub(_split_into_bigrams, text)


def fold_search_text(text: str) -> str:
    """Fold each word alone, so that a query and the text that contains it are folded alike."""
    return text.lower() if text.isascii() else " ".join(map(fold_text, text.split())).lower()


def _replace_homoglyphs(text: str) -> str:
    """Replace homoglyphs only where the result is Latin text, so that Russian is unchanged."""
    latin_text = text.translate(_HOMOGLYPHS)
    non_latin_count = len(_HOMOGLYPH_SCRIPTS.findall(text))
    if len(_HOMOGLYPH_SCRIPTS.findall(latin_text)) * 10 <= non_latin_count:
        return latin_text
    return _LETTERS.sub(_replace_in_mixed_word, text)


def _replace_in_mixed_word(match: re.Match[str]) -> str:
    word = match[0]
    latin_text = word.translate(_HOMOGLYPHS)
    return latin_text if latin_text.isascii() and min(word).isascii() else word


def _split_into_bigrams(run: re.Match[str]) -> str:
    characters = run[0]
    return f" {' '.join(map(str.__add__, characters, characters[1:]))} "
