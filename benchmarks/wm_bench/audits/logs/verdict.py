"""The findings on a log, in plain words."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wm_bench.audits.logs.measuring import PIXELS, RANDOM, TRUE_VALUES, Findings
from wm_bench.audits.logs.scores import RIVALS, Score
from wm_bench.audits.words import by_share, values_read
from wm_bench.measures.thresholds import ENTERS
from wm_bench.report.section import listed
from wm_bench.worlds.logs.held_out import FEWEST

LEAST = {"action_choice": 0.16, "action_r2": 0.15}
"""The verdict leads with the first of these that a model has. Below this, planners failed."""
OF_TRUE_CHOICE = 1 / 3
"""They also failed below this share of the true values' `action_choice`."""
MOST_EPISODE_SHARE = 0.92
"""Above this they failed too. All four were chosen on the arm."""
BESIDE = {TRUE_VALUES: "the true values", PIXELS: "the pixels", RANDOM: "a random encoder"}
CAUSES = {
    "light": "fix the lamps, the exposure and the white balance",
    "camera": "fix the camera in place",
}
"""Nuisances that often last for an episode, with what a lab can do."""


def lead(scores: Mapping[str, float]) -> str | None:
    return next((name for name in LEAST if name in scores), None)


def limit(name: str, true_values: Mapping[str, float]) -> float:
    """That of a leading score. Some logs' actions are far easier to tell apart than others'."""
    relative = OF_TRUE_CHOICE * true_values.get(name, 0) if name == "action_choice" else 0
    return max(LEAST[name], relative)


def holds_episode(scores: Mapping[str, float], true_values: Mapping[str, float]) -> bool:
    """It is no sign of anything where the task itself hardly moves within an episode."""
    most = max(MOST_EPISODE_SHARE, true_values.get("episode_share", 0))
    return scores.get("episode_share", 0) > most


def fails(scores: Mapping[str, float], true_values: Mapping[str, float]) -> bool | None:
    """Whether a planner with these scores is likely to fail, or None if they cannot tell."""
    if holds_episode(scores, true_values):
        return True
    if not (name := lead(scores)):
        return None
    if scores[name] >= limit(name, true_values):
        return False
    # The fault is then the log's, or the probe's.
    return None if true_values.get(name, 1) < LEAST[name] else True


def judged(findings: Findings) -> bool | None:
    return findings.is_blind or fails(*_plain(findings))


def verdict(findings: Findings) -> str:
    name = findings.subject.name
    if findings.is_blind:
        return f"{name} sees nothing: its latent is the same for every frame."
    failing = judged(findings)
    opening = {
        True: f"{name} is likely to fail as a planner on this log.",
        False: f"{name} shows no sign of failing as a planner on this log.",
        None: f"This log cannot tell whether {name} would plan well.",
    }[failing]
    said = [opening, *_actions(findings), *_episodes(findings), *_values(findings)]
    if findings.shares:
        shares = {name: own.value for name, own in findings.shares.items()}
        said.append(f"Of what we add to its frames, it {by_share(shares)}.")
    if failing:
        said += _cause(findings)
    return " ".join([*said, *_gaps(findings)])


def shown(score: Score, form: str = "z.2f") -> str:
    """With its interval."""
    value, low, high = (format(own, form) for own in score)
    return f"{value} ({low} to {high})" if np.isfinite(score.low) else value


def _plain(findings: Findings) -> Sequence[dict[str, float]]:
    both = findings.scores, findings.true_values
    return [{name: score.value for name, score in own.items()} for own in both]


def _actions(findings: Findings) -> Iterator[str]:
    scores, true_values = _plain(findings)
    if not (name := lead(scores)):
        return
    score, least = findings.scores[name], limit(name, true_values)
    if name == "action_choice":
        form, beside = ".0%", f"Chance is {1 / (RIVALS + 1):.0%}"
        often = shown(score, form)
        yield f"Among {RIVALS + 1} plans it picks the logged actions {often} of the time."
    else:
        form, beside = "z.2f", "A guess gets 0"
        yield f"A probe reads the actions from its latents with an R² of {shown(score)}."
    if name in true_values:
        beside += f", the log's true values get {true_values[name]:{form}}"
    yield f"{beside}, and we expect a planner to fail below {least:{form}}."
    if score.low < least < score.high and not holds_episode(scores, true_values):
        yield "Its interval holds that limit, so this is a close call."


def _episodes(findings: Findings) -> Iterator[str]:
    if share := findings.scores.get("episode_share"):
        others = [
            f"{own['episode_share'].value:.0%} for {BESIDE[name]}"
            for name, own in findings.beside.items()
        ]
        beside = f", against {listed(others)}" if others else ""
        yield f"{shown(share, '.0%')} of its latent's variance lies between episodes{beside}."


def _values(findings: Findings) -> Iterator[str]:
    read = {name[3:]: own.value for name, own in findings.scores.items() if name.startswith("r2_")}
    if read:
        yield f"Fitted on {findings.sample.episodes} episodes, probes read {values_read(read)}."


def _cause(findings: Findings) -> Iterator[str]:
    scores, true_values = _plain(findings)
    shares = {name: own.value for name, own in findings.shares.items() if name in CAUSES}
    others = (own["episode_share"].value for own in findings.beside.values())
    other = (
        "train with --objective inverse or obs"
        if findings.subject.trains_here
        else "use another encoder"
    )
    if holds_episode(scores, true_values) or scores["episode_share"] > max(others, default=1):
        suspect = max(shares, key=shares.__getitem__, default="")
        cause = "The likely cause: it holds which episode it is in, in place of the task."
        if shares.get(suspect, 0) >= ENTERS:
            yield f"{cause} The first suspect is the {suspect}: {CAUSES[suspect]}, or {other}."
        else:
            yield f"{cause} Keep fixed what the map of an audit points at, or {other}."
    elif "action_choice" in scores and scores["action_r2"] >= LEAST["action_r2"]:
        yield (
            "The likely cause is its predictor, as the latent does show the actions. Train for "
            "longer or on more episodes, and check the units in which it takes actions."
        )
    else:
        yield (
            "The likely cause: its latent is taken up by what changes without the actions, such as "
            f"a flicker or a moving background, or is too coarse. Steady the scene, or {other}."
        )


def _gaps(findings: Findings) -> Iterator[str]:
    """What cannot be known."""
    sample = findings.sample
    if sample.episodes < FEWEST:
        yield (
            f"What the latent holds cannot be known from {sample.episodes} "
            f"episode{'s' if sample.episodes > 1 else ''}: the scores need {FEWEST} or more."
        )
    elif cause := sample.why_no_actions:
        yield f"Whether it holds what the actions do cannot be known, as {cause}."
    elif "action_choice" not in findings.scores:
        yield "It has no predictor for this log, so only its encoder is judged."
    if not findings.held_out:
        yield "If it was trained on these episodes, the scores flatter it."
