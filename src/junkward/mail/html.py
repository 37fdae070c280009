"""Extract the visible text and the links of HTML.

This scans instead of building a tree: HTML5 tree construction takes quadratic time and memory
on input that a sender can choose, and every pattern here is linear.
"""

import html
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from junkward.mail.styles import (
    DEFAULT_STYLE,
    INHERITED_STYLE,
    Style,
    apply_overrides,
    can_hide_text,
    nest_style,
    parse_class_names,
    parse_stylesheet,
    parse_tag_style,
)

# A tag, a comment, or a whole element whose content is not shown.
_MARKUP = re.compile(
    r"<(/[^>]*"
    r"|!---?(?=>)|!--(?:[^-]++|-(?!->))*+-*"
    r"|style(?![\w-])(?:[^<]++|<(?!/style\b))*+[^>]*"
    r"|script(?![\w-])(?:[^<]++|<(?!/script\b))*+[^>]*"
    r"|title\b[^<]*+(?:</title\s*)?"
    r"|[!?a-z][^>]*)>?"
)
_TAG_NAME = re.compile(r"/?[a-z][a-z0-9:-]*")
_URL_ATTRIBUTE = re.compile(r"""\s(?:href|src)\s{0,9}=\s{0,9}["']?([^\s"']++)""")
_OVERLONG_NUMBER = re.compile(r"&#\w{30,}")  # int() refuses these
# These do not separate words, so a spammer can put them inside one.
_INLINE_TAGS = frozenset("span font b i u em strong small big sub sup s wbr o:p".split())  # noqa: SIM905
_UNSTYLED_TAGS = frozenset("img br hr input meta link area col html style".split())  # noqa: SIM905
_IMPLIED_END_TAGS = frozenset({"/p", "/li", "/td", "/tr"})  # by the next sibling
_MAX_CACHED_TAGS, _MAX_CACHED_TAG_LENGTH = 4000, 400


class HtmlContent(NamedTuple):
    text: str
    urls: list[str]  # of links and of images
    link_urls: list[str]
    link_texts: list[tuple[str, str]]  # the URL and text of each link whose text has a dot
    hidden_character_count: int
    has_image: bool


@dataclass(slots=True)
class _Tag:
    """It is shared through a cache, so it must not be changed."""

    name: str  # an end tag's starts with a slash
    end_name: str  # empty unless it opens an element that can style text
    separator: str  # the whitespace that it puts between the text before and after it
    url: str = ""
    style: Style = INHERITED_STYLE
    class_names: tuple[str, ...] = ()


def parse_html(source: str) -> HtmlContent:
    pieces = _MARKUP.split(source.lower())
    sources = pieces[1::2]
    tag_by_source = {
        source: _parse_short_tag(source)
        if len(source) <= _MAX_CACHED_TAG_LENGTH
        else _parse_tag(source)
        for source in dict.fromkeys(sources)
    }
    links = {
        source: tag.url for source, tag in tag_by_source.items() if tag.url and tag.name == "a"
    }
    link_texts = []
    if links:
        text_after = dict(zip(sources, pieces[2::2], strict=True))
        link_texts = [
            (url, text_after[tag][:200]) for tag, url in links.items() if "." in text_after[tag]
        ]
    root_style = _apply_stylesheets(tag_by_source)
    tags = list(map(tag_by_source.__getitem__, sources))
    pieces[1::2] = [tag.separator for tag in tags]
    hidden_count = 0
    if can_hide_text({root_style, *(tag.style for tag in tag_by_source.values())}):
        hidden_count = _remove_hidden_text(pieces, tags, root_style)
    urls = [tag.url for tag in tag_by_source.values() if tag.url]
    has_image = any(tag.name == "img" for tag in tag_by_source.values())
    text = _unescape_text("".join(pieces))
    return HtmlContent(text, urls, list(links.values()), link_texts, hidden_count, has_image)


def _parse_tag(source: str) -> _Tag:
    name = match[0] if (match := _TAG_NAME.match(source)) else ""
    separator = "" if not name or name.lstrip("/") in _INLINE_TAGS else " "
    if not source[0].isalpha():
        return _Tag(name, "", separator)
    url = match[1] if "//" in source and (match := _URL_ATTRIBUTE.search(source)) else ""
    if name in _UNSTYLED_TAGS:
        return _Tag(name, "", separator, url)
    style, class_names = parse_tag_style(source), parse_class_names(source)
    return _Tag(name, f"/{name}", separator, url, style, class_names)


# Most tags recur, within and across messages.
_parse_short_tag = lru_cache(maxsize=_MAX_CACHED_TAGS)(_parse_tag)


def _apply_stylesheets(tag_by_source: dict[str, _Tag]) -> Style:
    """Add the styles of their classes and names to the tags, and return the style of the root."""
    stylesheet = "".join(source for source, tag in tag_by_source.items() if tag.name == "style")
    if not stylesheet:
        return DEFAULT_STYLE
    root_style, class_styles = parse_stylesheet(stylesheet)
    for source, tag in tag_by_source.items() if class_styles else ():
        style = tag.style
        for name in tag.class_names[::-1]:
            if name in class_styles:
                style = apply_overrides(class_styles[name], style)
        if (name := f"<{tag.name}") in class_styles:
            style = apply_overrides(class_styles[name], style)
        if style is not tag.style:
            tag_by_source[source] = _Tag(tag.name, tag.end_name, tag.separator, tag.url, style)
    return root_style


def _remove_hidden_text(pieces: list[str], tags: list[_Tag], root_style: Style) -> int:
    """Empty the `pieces` that a reader cannot see. Return the number of characters removed."""
    removed, index = [], 0
    open_counts = defaultdict[str, int](int)  # by the name of the end tag
    end_name, style, is_hidden = "", root_style, False  # of the innermost open element
    ancestors: list[tuple[str, Style, bool]] = []
    for tag in tags:
        if own_end_name := tag.end_name:
            if own_end_name == end_name and end_name in _IMPLIED_END_TAGS:
                _, style, is_hidden = ancestors[-1]
            else:
                ancestors.append((end_name, style, is_hidden))
                open_counts[end_name := own_end_name] += 1
            if tag.style is not INHERITED_STYLE:
                style, is_hidden = nest_style(style, tag.style)
        else:
            name, closed_name = tag.name, ""
            while closed_name != name and open_counts[name]:
                open_counts[closed_name := end_name] -= 1
                end_name, style, is_hidden = ancestors.pop()
        index += 2
        if is_hidden and pieces[index]:
            removed.append(pieces[index])
            pieces[index] = ""
    return len("".join(_unescape_text("".join(removed)).split()))


def _unescape_text(text: str) -> str:
    text = text.replace("&nbsp;", " ")
    return html.unescape(_OVERLONG_NUMBER.sub(" ", text)) if "&" in text else text
