"""The words that the verdicts in a world and on a log share."""

from collections import Counter
from collections.abc import Mapping, Sequence

from wm_bench.measures.thresholds import ENTERS
from wm_bench.report.text import few, listed

NOTICES = 0.02
"""A nuisance's least share of the latent for that word."""
KEPT, LOST = 0.8, 0.5
"""A value is kept from the first R² up, and lost below the second."""


def does(share: float) -> str:
    """What a model does with a nuisance that has that share of its latent."""
    return "looks at" if share >= ENTERS else "notices" if share >= NOTICES else "ignores"


def by_share(shares: Mapping[str, float]) -> str:
    """Such as "looks at light (80% of its latent's variance); ignores noise (0%)"."""
    groups: dict[str, list[str]] = {}
    for name in sorted(shares, key=shares.__getitem__, reverse=True):
        unit = "" if groups else " of its latent's variance"
        groups.setdefault(does(shares[name]), []).append(f"{name} ({shares[name]:.0%}{unit})")
    return "; ".join(f"{verb} {listed(names)}" for verb, names in groups.items())


def values_read(explained: Mapping[str, float]) -> str:
    """From probes' R², such as "x well; y in part"."""
    groups = {
        "{} well": [name for name, own in explained.items() if own >= KEPT],
        "{} in part": [name for name, own in explained.items() if LOST <= own < KEPT],
        "little or nothing of {}": [name for name, own in explained.items() if own < LOST],
    }
    return "; ".join(words.format(few(names)) for words, names in groups.items() if names)


def distinct(names: Sequence[str]) -> list[str]:
    """Those that come more than once are numbered by their places."""
    counts = Counter(names)
    return [f"{name} ({n})" if counts[name] > 1 else name for n, name in enumerate(names, 1)]
