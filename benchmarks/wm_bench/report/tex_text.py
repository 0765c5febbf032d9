"""Any text as ASCII that pdflatex sets with its own fonts, whatever the document's encoding."""

import re
import unicodedata

from wm_bench.report.text import visible


def _named(signs: str, names: str) -> dict[str, str]:
    return {sign: f"\\{name}" for sign, name in zip(signs, names.split(), strict=True)}


# Text mode takes such signs from fonts of which a small TeX has only bitmaps.
MATH = {
    **_named("αβγδεζηθικ", "alpha beta gamma delta varepsilon zeta eta theta iota kappa"),
    **_named("λμνξπρστυφχψω", "lambda mu nu xi pi rho sigma tau upsilon varphi chi psi omega"),
    **_named("ΓΔΘΛΞΠΣΥΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"),
    **_named("±×·‖≤≥≠≈→∞√∈∑$", "pm times cdot | leq geq neq approx to infty surd in sum $"),
    **{sign: f"^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{sign: f"_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{"−": "-", "′": "'", "°": r"^\circ", "µ": r"\mu", "ʰ": "^h"},
}
TEXT = {
    **{sign: f"\\{sign}" for sign in "%&#_{}"},
    # After \\ or a rule, they would be read as its arguments.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: f"${formula}$" for sign, formula in MATH.items()},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": "{`}",
    "“": "``",
    "”": "''",
    "‘": "{`}",
    "’": "'",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "\N{NO-BREAK SPACE}": "~",
    **{sign: f"{{{own}}}" for sign, own in _named("ßøØæÆœŒłŁ", "ss o O ae AE oe OE l L").items()},
}
MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
ACCENTS = _named(MARKS, "` ' ^ ~ = u . \" r H v c")
LONG = 20
"""A word may break after so many characters."""


def spelled(text: str) -> str:
    """On one line, with its code in place of each character that those fonts lack."""
    line = re.sub(r"[\n\t]", " ", unicodedata.normalize("NFC", visible(text)))
    return "".join(each if _command(each) else f"[U+{ord(each):04X}]" for each in line)


def escape(text: str) -> str:
    # TeX would join two hyphens to a dash, and two apostrophes to a quotation mark.
    pieces = re.split(r"(?<=-)(?=-)|(?<=')(?=')", spelled(text))
    return "{}".join("".join(map(_command, piece)) for piece in pieces)


def paragraph(text: str) -> str:
    """Escaped. A long word, such as a path, may break."""
    pieces = re.split(rf"([^ ]{{{LONG}}})(?=[^ ])", spelled(text))
    return "".join(
        escape(piece) + (r"\allowbreak{}" if number % 2 else "")
        for number, piece in enumerate(pieces)
    )


def _command(character: str) -> str:
    """Empty if there is none."""
    if character in TEXT or character.isascii():
        return TEXT.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in ACCENTS:
        base = r"\i" if letter == "i" else letter  # Without its dot.
        return f"{ACCENTS[mark]}{{{base}}}"
    return ""
