"""Parse the CSS that can hide text. All input is in lower case."""

import colorsys
import re
from functools import lru_cache
from itertools import product, starmap
from typing import NamedTuple

import webcolors

MAX_RULES = 200
_MAX_CACHED_CHARACTERS = 400
# Text is unreadable if no channel of its color differs from the background by more than this.
MAX_INVISIBLE_DIFFERENCE = 20

Color = tuple[int, ...]  # red, green and blue; or one of the two values below
UNKNOWN_COLOR: Color = ()
TRANSPARENT: Color = (0,)


class Style(NamedTuple):
    """None means that the property is inherited."""

    is_hidden: bool | None = None  # no descendant can override it
    is_tiny: bool | None = None
    color: Color | None = None
    background: Color | None = None


INHERITED_STYLE = Style()
DEFAULT_STYLE = Style(color=(0, 0, 0), background=(255, 255, 255))

_ZERO = r"0+(?:\.0+)?(?:[a-z]+|%)?"
_STYLE_ATTRIBUTE = re.compile(
    r"""\s(style|color|bgcolor|background|size|hidden)(?![\w-])"""
    r"""(?:\s{0,9}=\s{0,9}(?:"([^"]*+)|'([^']*+)|(\S*+)))?|"[^"]*+"?|'[^']*+'?"""
)
_PROPERTY_BY_ATTRIBUTE = {
    "color": "color:", "bgcolor": "background:", "background": "background:url(",
    "size": "font:", "hidden": "display:none;", "style": "",
}  # fmt: skip
_DECLARATION = re.compile(
    r"(?<![\w-])(color|background(?:-color|-image)?|font(?:-size)?|display|visibility|opacity"
    r"|max-height|left|top|text-indent|margin-left)\s{0,9}:\s{0,9}+"
    r"((?:rgb|hsl)a?\([^()]{0,40}\)|[^\s;!}]{0,40})"
)
_HIDING_VALUES = {
    "display": re.compile("none"),
    "opacity": re.compile(r"0+|0?\.0\d*"),
    "max-height": re.compile(_ZERO),
} | dict.fromkeys(
    ("left", "top", "text-indent", "margin-left"), re.compile(r"-(?:[5-9]\d\d|\d{4}).*")
)
_TINY_SIZE = re.compile(rf"{_ZERO}|(?:[012]|[01]?\.\d+)p[xt]")
_HEX_COLOR = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")
_MEDIA_BLOCK = re.compile(r"@media[^{}@]*+\{(?:[^{}@]*+\{[^{}]*+\})*+")
_SELECTOR = re.compile(r"\s*+(?:\w*+[.#]([\w-]+)|(?!html|body)(\w+))\s*")
_CLASSES = re.compile(r"""(?:class|id)\s{0,9}=\s{0,9}(?:["']([^"']*)|([\w-]+))""")


def parse_tag_style(tag: str) -> Style:
    declarations = [
        _PROPERTY_BY_ATTRIBUTE[name] + "".join(values)
        for name, *values in _STYLE_ATTRIBUTE.findall(tag)
        if name
    ]
    return _parse_declarations(";".join(declarations)) if declarations else INHERITED_STYLE


def _parse_declarations(text: str) -> Style:
    is_short = len(text) <= _MAX_CACHED_CHARACTERS
    return _parse_short_declarations(text) if is_short else _compute_style(text)


def _compute_style(text: str) -> Style:
    is_hidden = is_tiny = color = background = None
    for name, value in dict(_DECLARATION.findall(text)).items():  # the last value counts
        if name in ("font", "font-size"):
            is_tiny = _TINY_SIZE.fullmatch(value.partition("/")[0]) is not None
        elif name == "visibility":
            color = TRANSPARENT if value in ("hidden", "collapse") else color or UNKNOWN_COLOR
        elif name == "color":
            color = color if color == TRANSPARENT else _parse_color(value)
        elif name in _HIDING_VALUES:
            is_hidden = True if _HIDING_VALUES[name].fullmatch(value) else is_hidden
        elif value != "none" and _parse_color(value) != TRANSPARENT:
            background = UNKNOWN_COLOR if "url(" in text else _parse_color(value)
    style = Style(is_hidden, is_tiny, color, background)
    return INHERITED_STYLE if style == INHERITED_STYLE else style


# Tags that differ in their URL or class mostly share their declarations.
_parse_short_declarations = lru_cache(maxsize=2000)(_compute_style)


@lru_cache(maxsize=1024)
def apply_overrides(style: Style, overrides: Style) -> Style:
    return Style._make(
        old if new is None else new for old, new in zip(style, overrides, strict=True)
    )


@lru_cache(maxsize=1024)
def is_invisible(style: Style) -> bool:
    return bool(style.is_hidden or style.is_tiny) or lacks_contrast(style.color, style.background)


@lru_cache(maxsize=1024)
def nest_style(parent: Style, own: Style) -> tuple[Style, bool]:
    """Return the style of an element, and whether its text is invisible."""
    style = apply_overrides(parent, own)
    return style, is_invisible(style)


def can_hide_text(styles: set[Style]) -> bool:
    """Return False if no nesting of `styles` makes text invisible."""
    colors, backgrounds = {item.color for item in styles}, {item.background for item in styles}
    if len(styles) > MAX_RULES or any(map(is_invisible, styles)):
        return True
    return any(starmap(lacks_contrast, product(colors, backgrounds)))


@lru_cache(maxsize=4096)
def lacks_contrast(color: Color | None, background: Color | None) -> bool:
    if not color or not background or color == TRANSPARENT:
        return color == TRANSPARENT
    differences = (abs(first - second) for first, second in zip(color, background, strict=True))
    return max(differences) <= MAX_INVISIBLE_DIFFERENCE


def parse_stylesheet(stylesheet: str) -> tuple[Style, dict[str, Style]]:
    """Return the style of the root, and the style of each class, id or `<name`."""
    root, styles = DEFAULT_STYLE, dict[str, Style]()
    # Text that a media query hides is visible on another screen size.
    for rule in _MEDIA_BLOCK.sub("", stylesheet).split("}", MAX_RULES)[:-1]:
        selectors, _, declarations = rule.rpartition("{")
        if (style := _parse_declarations(declarations)) == INHERITED_STYLE:
            continue
        for selector in selectors.rpartition(">")[2].split(",", MAX_RULES):
            if match := _SELECTOR.fullmatch(selector[:200]):
                name = match[1] or f"<{match[2]}"
                styles[name] = apply_overrides(styles.get(name, INHERITED_STYLE), style)
            elif style.background is not None and not lacks_contrast(
                style.background, root.background
            ):
                root = root._replace(background=UNKNOWN_COLOR)  # it may apply to any element
    return root, styles


def parse_class_names(tag: str) -> tuple[str, ...]:
    """Return a tag's classes and its id."""
    if "class" not in tag and " id" not in tag:
        return ()
    return tuple(" ".join(map("".join, _CLASSES.findall(tag))).split(None, MAX_RULES))


@lru_cache(maxsize=1024)
def _parse_color(value: str) -> Color:
    if value == "transparent":
        return TRANSPARENT
    if match := _HEX_COLOR.fullmatch(value):
        return tuple(webcolors.hex_to_rgb(f"#{match[1]}"))
    if "(" in value and len(numbers := list(map(float, re.findall(r"\d*\.?\d+", value)))) >= 3:
        if len(numbers) > 3 and numbers[3] < 0.1:
            return TRANSPARENT
        if value.startswith("hsl"):
            fractions = colorsys.hls_to_rgb(numbers[0] / 360, numbers[2] / 100, numbers[1] / 100)
            return tuple(int(255 * fraction) for fraction in fractions)
        return tuple(int(number * (2.55 if "%" in value else 1)) for number in numbers[:3])
    try:
        return tuple(webcolors.name_to_rgb(value))
    except ValueError:
        return UNKNOWN_COLOR
