"""Keeps Excel from running a name such as =1+1 as a formula: an apostrophe goes before it, and is taken off again.

The same keeps our readers from taking a name such as '# 5' for a comment.
"""

import re

# Apostrophes that a name already has are counted in, so that no two names are written alike.
_RISKY = re.compile(r"'*([=+\-@\t\r]|#[# ])")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?", re.ASCII)


def escape(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) and not _NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    return text[1:] if text.startswith("'") and escape(text[1:]) == text else text
