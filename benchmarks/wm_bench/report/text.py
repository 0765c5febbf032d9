"""Names and lists, as a page or a terminal shows them. It loads nothing that is slow."""

import re
from collections.abc import Sequence

UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, those that turn the text after them round, and bytes that are not UTF-8."""


def printable(name: str) -> str:
    """A line break or an escape in a name is shown, and not obeyed."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in name)


def visible(text: str) -> str:
    """The same for a page's text, which keeps its line breaks and its special spaces."""
    return UNSEEN.sub(lambda found: printable(found[0]), text)


def listed(items: Sequence[str]) -> str:
    """a, b and c"""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def few(items: Sequence[str], most: int = 6, named: int = 4) -> str:
    """Of more than `most`, only so many are `named`: a, b and 5 more."""
    return listed([*items[:named], f"{len(items) - named:,} more"] if items[most:] else items)
