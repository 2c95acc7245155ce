"""The rules for names and numbers that all text formats share."""

import math
import re
import unicodedata
from functools import lru_cache

from cis.errors import InputError
from cis.prices import MOST_WEIGHT

LONGEST_NAME = 200

QUOTED = r'"(?:[^"\\\n]|\\.)*"|“[^”\n]*”'
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_DECIMAL_COMMA = re.compile(r"[+-]?(?:0|[1-9]\d*+(?!,\d{3}$)),\d+(?:[eE][+-]?\d+)?")


def clean(text: str) -> str:
    """One kind of line end, one spelling of each accent, and nothing that a terminal would obey."""
    text = unicodedata.normalize("NFC", text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if control := _CONTROL.search(text):
        cause = f"this is not a text file: it holds the control character U+{ord(control[0]):04X}"
        raise InputError(cause, line=text.count("\n", 0, control.start()) + 1)
    return text.replace("\xa0", " ")


def unquote(quoted: str) -> str:
    return check_name(re.sub(r'\\(["\\])', r"\1", quoted[1:-1]))


def check_name(name: str) -> str:
    if not name.strip():
        raise InputError("a name is empty")
    if len(name) > LONGEST_NAME:
        raise InputError(f"the name {name[:30]!r}... is longer than the limit of {LONGEST_NAME} characters")
    if _CONTROL.search(name) or "\n" in name or "\r" in name:
        raise InputError(f"the name {name!r} holds a control character")
    return name


@lru_cache(maxsize=1 << 14)
def folded(name: str) -> str:
    """Names that fold alike differ only in letter case and spacing."""
    return " ".join(name.split()).casefold()


def is_yes(text: str) -> bool:
    return text.lower() in ("true", "yes", "1", "t", "y")


def parse_number(text: str) -> float:
    """NaN if it is none. A decimal comma is read as a point, except where it could as well mark thousands."""
    try:
        return float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        return math.nan


def parse_weight(written: str | float) -> float:
    weight = parse_number(text := str(written).strip())
    if math.isnan(weight):
        raise InputError(f"the weight {text[:40]!r} is not a number; write it like 2.5 or 1000")
    if weight < 0:
        raise InputError(f"the weight {text[:40]} is negative")
    if weight > MOST_WEIGHT:
        raise InputError(f"the weight {text[:40]} is above the limit of {MOST_WEIGHT:.0e}")
    return weight
