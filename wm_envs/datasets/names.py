"""The names that logs give their columns, and how a user's name finds its column."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

FRAMES = ("pixels", "image", "images", "img", "frames", "rgb")
GROUPS = ("observations", "observation", "obs")
"""All of whose members are observations."""
VECTORS = (*GROUPS, "state", "states", "vector", "x")
ACTIONS = ("actions", "action", "acts", "act", "u", "ctrl", "controls", "control")
AXES = {"x", "y", "z", "dx", "dy", "dz", "roll", "pitch", "yaw", "grip", "gripper"}
"""Beside numbered actions, only one with such a word is surely another."""
ABOUT_ACTIONS = {
    *("logprob", "logprobs", "logp", "log", "prob", "probs", "probability", "logits", "entropy"),
    *("mean", "mu", "std", "sigma", "noise", "value", "mask", "valid", "pad", "cost", "count"),
    *("neglogp", "nll", "advantage", "return", "reward", "latency", "delay", "confidence"),
    *("time", "timestamp", "source", "prev", "previous", "last"),
}
"""A word that marks a column as being about the action, as in action_logprob."""
REWARDS = ("rewards", "reward", "rews", "rew")
EPISODES = (
    *("episode", "episode_id", "episode_ids", "episode_idx", "episode_index", "episode_number"),
    *("ep", "ep_id", "trajectory", "trajectory_id", "traj", "traj_id", "rollout"),
)
IDS = (*EPISODES, "trial", "run")
"""A trial or a run may hold several episodes."""
ENVS = ("env", "env_id", "env_ids", "env_idx", "env_index", "worker", "worker_id")
STEPS = ("step", "step_idx", "step_index", "frame_index")
TIMES = ("timestep", "time_step", "t", "time", "timestamp", "t_s", "seconds")
COUNTERS = (
    *("frame", "frame_idx", "frame_id", "frame_no", "frame_num", "frame_number", "frame_count"),
    *("step_id", "step_no", "step_num", "step_number", "step_count", "global_step", "tick"),
)
TIMED = {"time", "timestamp", "datetime", "date"}
"""A word that marks a column as a time."""
COUNTDOWN = {"left", "remaining", "remain", "until", "to", "countdown", "limit"}
PADS = ("is_pad", "padding", "padded", "is_padding")
MASKS = ("attention_mask", "mask", "masks", "valid", "is_valid", "filled")
LENGTHS = ("ep_len", "ep_lens", "episode_lengths", "seq_len", "seq_lens")
SIZES = ("lengths", "lens", "length")
"""These may be the episodes' lengths, or those of a pole."""
FIRSTS = ("is_first", "episode_starts", "episode_start", "firsts", "first")
LASTS = (
    *("terminals", "terminal", "timeouts", "timeout", "dones", "done", "is_last", "is_terminal"),
    *("terminated", "truncated", "terminations", "truncations"),
)
FLAGS = (*FIRSTS, *LASTS)
BOOKKEEPING = (
    *(*REWARDS, *IDS, *ENVS, *STEPS, *TIMES, *FLAGS, *LENGTHS, *SIZES),
    *("discount", "id", "stepid", "consec", "logprob", "reset", "stage", "success", "index"),
    "step_type",
)
LATER = ("next", "new", "prime", "tp1")
"""A word that marks a column as another's value at the next step."""
SHORT = {"observations": "obs", "actions": "action"}
"""In the names of a column's values, such as obs_0."""
MOST_LISTED = 24


def key(name: str) -> str:
    """Without letter case and spacing."""
    return "_".join(re.findall(r"[^\s_]+", name.casefold().strip("#")))


def words(name: str) -> list[str]:
    """Without punctuation either. Digits are words of their own."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub("['′]", " prime ", name.casefold()))


def among(available: Iterable[str], usual: Sequence[str]) -> list[str]:
    """Those that have one of the `usual` names, in the order of those."""
    spelt = [("_".join(words(name)), name) for name in available]
    return [name for wanted in usual for own, name in spelt if own == wanted]


def is_among(name: str, usual: Sequence[str]) -> bool:
    return "_".join(words(name)) in usual


def clocks(available: Collection[str]) -> list[str]:
    """Those that may count steps, the likeliest first."""
    timed = [n for n in available if TIMED & {*words(n)} and not COUNTDOWN & {*words(n)}]
    return [*dict.fromkeys(among(available, STEPS + TIMES) + timed + among(available, COUNTERS))]


def prefixed(
    available: Iterable[str], prefixes: Sequence[str], numbered: bool = False
) -> list[str]:
    """Those with the first prefix that any has. If `numbered`, only a number may follow it."""
    rest = r"([-_.\[]?\d+\]?)?" if numbered else r"([-_.\[/\d].*)?"
    keys = {name: key(name) for name in available}
    for prefix in prefixes:
        if found := [name for name in keys if re.fullmatch(prefix + rest, keys[name])]:
            return in_order(found)
    return []


def following(available: Collection[str]) -> dict[str, str]:
    """For each column that has one, the column of its next values: obs_0 has obs_next_0."""
    by_words, pairs = {tuple(words(name)): name for name in available}, {}
    for own, name in by_words.items():
        spelt = " ".join(own).replace("tp 1", "tp1").split()
        plain = tuple(word for word in spelt if word not in LATER)
        if len(plain) < len(spelt) and plain in by_words:
            pairs[by_words[plain]] = name
    return pairs


def matches(wanted: str, available: Collection[str]) -> list[str]:
    """By the strictest rule that finds any. `joints` finds obs/joints, and `angle` Angle (rad)."""
    own = key(wanted)
    rules = (
        lambda name: name == wanted,
        lambda name: key(name) == own,
        lambda name: key(re.sub(r"\s*[(\[]\D*[)\]]$", "", name)) == own,
        lambda name: key(name).endswith((f"/{own}", f".{own}")) and "next" not in words(name),
        lambda name: key(name).replace("/", "_") in (own, f"obs_{own}"),
        lambda name: key(name).startswith(f"{own}/") or fnmatchcase(name.lower(), wanted.lower()),
    )
    for rule in rules:
        if found := [name for name in available if name and rule(name)]:
            return found
    parts = [part.strip() for part in wanted.split(",")]
    each = [matches(part, available) for part in parts] if len(parts) > 1 else []
    return [name for found in each for name in found] if all(each) else []


def matching(wanted: Sequence[str], available: Collection[str]) -> list[str]:
    """All that any of `wanted` finds, which may be none."""
    return [found for name in wanted for found in matches(name, available)]


def find(wanted: Sequence[str], available: Collection[str], where: str) -> list[str]:
    """A pattern such as q*, a group, or a list with commas may stand for several columns."""
    chosen: list[str] = []
    for name in wanted:
        if not (found := matches(name, available)):
            raise ValueError(f"{where} has no column {name!r}; it has {listed(available)}")
        several = set(name) & set("*?,") or key(found[0]).startswith(f"{key(name)}/")
        if len(found) > 1 and not several:
            raise ValueError(f"{where} has several columns for {name!r}: {listed(found)}")
        chosen += found
    return list(dict.fromkeys(chosen))


def listed(names: Iterable[str]) -> str:
    shown = [name for name in names if name]
    more = f" and {len(shown) - MOST_LISTED:,} more" if len(shown) > MOST_LISTED else ""
    return (", ".join(shown[:MOST_LISTED]) or "none") + more


def counted(count: int, noun: str) -> str:
    """Such as "1 episode", or "1,200 episodes"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def in_order(names: Iterable[str]) -> list[str]:
    """With obs_2 before obs_10."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), key(name)))
