"""The findings on a log, in plain words."""

from collections.abc import Iterator, Mapping, Sequence

from wm_bench.audits.logs.measuring import PIXELS, RANDOM, TRUE_VALUES, Findings
from wm_bench.audits.logs.scores import RIVALS, Score
from wm_bench.audits.logs.subject import MISFIT
from wm_bench.audits.words import KEPT, by_share, values_read
from wm_bench.measures.thresholds import ENTERS
from wm_bench.report.entries import Entry, estimate
from wm_bench.report.text import few, listed
from wm_bench.worlds.logs.held_out import FEWEST
from wm_envs.datasets.names import counted

LEAST = {"action_choice": 0.16, "action_r2": 0.15}
"""The verdict leads with the first of these that a model has. Below this, planners failed."""
OF_TRUE = {"action_choice": 1 / 3, "action_r2": 0.4}
"""They also failed below this share of the true values' score."""
MOST_EPISODE_SHARE = 0.92
"""Above this they failed too. All these limits were chosen on the arm."""
MARGIN = 0.1
"""By which a failed model's `episode_share` exceeds the true values', if that is the cause."""
ENOUGH = 50
"""Episodes. A probe that was fitted on fewer may miss what a latent holds."""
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
    return max(LEAST[name], OF_TRUE[name] * true_values.get(name, 0))


def holds_episode(scores: Mapping[str, float], true_values: Mapping[str, float]) -> bool:
    """Where the task itself hardly moves within an episode, the latent must move half as much."""
    most = max(MOST_EPISODE_SHARE, (1 + true_values.get("episode_share", 0)) / 2)
    return scores.get("episode_share", 0) > most


def doubt(name: str, true_values: Mapping[str, float], fitted: int) -> str:
    """Why a low score may not be the model's fault, with probes `fitted` on so many episodes."""
    if name == "action_r2" and fitted < ENOUGH:
        return f"{fitted} episodes are too few for a probe of the actions; it needs {ENOUGH}"
    if true_values.get(name, 1) < LEAST[name]:
        return f"the true values have too low an {name} too, so the fault may be the log's"
    return ""


def fails(
    scores: Mapping[str, float], true_values: Mapping[str, float], fitted: int = ENOUGH
) -> bool | None:
    """Whether a planner with these scores is likely to fail, or None if they cannot tell."""
    name = lead(scores)
    if name and scores[name] < limit(name, true_values):
        if not doubt(name, true_values, fitted):
            return True
        name = None
    if holds_episode(scores, true_values) and not (name and scores[name] >= KEPT):
        return True if true_values else None
    return False if name else None


def judged(findings: Findings) -> bool | None:
    scores, true_values = _plain(findings)
    return findings.is_blind or fails(scores, true_values, findings.sample.fitted_episodes)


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
    if failing and findings.sample.log.dataset.frame:
        said += _cause(findings)
    if failing is False:
        said.append("A latent can pass these scores and still lose an object that is only pushed.")
    return " ".join([*said, *_gaps(findings)])


def shown(score: Score, form: str = "z.2f") -> Entry:
    return estimate(*score, form)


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
    if score.value < least and (why := doubt(name, true_values, findings.sample.fitted_episodes)):
        yield f"But {why}."
    elif score.low < least < score.high and not holds_episode(scores, true_values):
        yield "Its interval holds that limit, so this is a close call."


def _episodes(findings: Findings) -> Iterator[str]:
    if share := findings.scores.get("episode_share"):
        others = [
            f"{own['episode_share'].value:.0%} for {BESIDE[name]}"
            for name, own in findings.beside.items()
        ]
        beside = f", against {listed(others)}" if others else ""
        yield f"{shown(share, '.0%')} of its latent's variance lies between episodes{beside}."
        if holds_episode(*_plain(findings)):
            unless = "" if findings.true_values else ", unless the task hardly moves within them"
            yield f"Above {MOST_EPISODE_SHARE:.0%} that is a warning sign{unless}."


def _values(findings: Findings) -> Iterator[str]:
    read = {name[3:]: own.value for name, own in findings.scores.items() if name.startswith("r2_")}
    fitted = findings.sample.fitted_episodes
    unsure = [name for name, own in read.items() if own < KEPT and fitted < ENOUGH]
    if sure := {name: own for name, own in read.items() if name not in unsure}:
        yield f"Given {fitted} episodes, probes read {values_read(sure)}."
    if unsure:
        yield f"{fitted} episodes are too few to judge {few(unsure)}; a probe needs {ENOUGH}."


def _cause(findings: Findings) -> Iterator[str]:
    scores, true_values = _plain(findings)
    shares = {name: own.value for name, own in findings.shares.items() if name in CAUSES}
    usual = next(iter(findings.beside.values()))["episode_share"].value
    other = "use another encoder"
    if findings.subject.trains_here:
        other = "train with the eraser (docs/guides/remedies.md), or an --objective such as obs"
    if holds_episode(scores, true_values) or scores["episode_share"] > max(usual + MARGIN, 0.5):
        yield (
            "The likely cause: it holds which episode it is in, in place of the task. Keep fixed "
            f"what the map on an audit's page points at, or {other}."
        )
        if shares and shares[suspect := max(shares, key=shares.__getitem__)] >= ENTERS:
            yield f"If the {suspect} differs between episodes, {CAUSES[suspect]}."
    elif "action_choice" in scores and scores["action_r2"] >= limit("action_r2", true_values):
        yield (
            "The likely cause is its predictor, as the latent does show the actions. Train for "
            "longer or on more episodes, and check the units in which it takes actions."
        )
    elif why := doubt("action_r2", true_values, findings.sample.fitted_episodes):
        yield f"The cause may be its encoder or its predictor: {why}."
    else:
        yield (
            "The likely cause: its latent is taken up by what changes without the actions, such as "
            f"a flicker or a moving background, or is too coarse for one block's moves. If it "
            f"has trained for long enough, steady the scene, or {other}."
        )


def _gaps(findings: Findings) -> Iterator[str]:
    """What cannot be known, and what else may mislead."""
    sample, subject = findings.sample, findings.subject
    if sample.episodes < FEWEST:
        which = " held out" if sample.episodes < (sample.log.dataset.lengths > 0).sum() else ""
        yield (
            f"What the latent holds cannot be known from {counted(sample.episodes, 'episode')}"
            f"{which}: the scores need {FEWEST} or more."
        )
    elif cause := sample.why_no_actions:
        yield f"Whether it holds what the actions do cannot be known, as {cause}."
    elif "action_choice" in findings.scores:
        yield from subject.notes
    else:
        cause = (
            "The log is too short to test its predictor" if subject.plans else "It has no predictor"
        )
        if MISFIT in subject.notes:
            cause = "Its predictor takes other actions than this log's"
        yield f"{cause}, so only its encoder is judged."
    if sample.broken:
        yield f"There is no probe of {few(sample.broken)}, for NaN or infinity in the log."
    origin = subject.agent.origin
    trained = origin.get("patch", {}).get("nuisance", "grey") if subject.agent.observed else "grey"
    if trained != "grey" and not sample.log.added.varies:
        yield f"It was trained with {trained} added, which these frames lack; --add adds it."
    if not findings.held_out:
        if origin.get("data") == sample.log.dataset.path.name:
            yield "It was trained on a log of this name, and held out none of these episodes."
        yield "If it was trained on these episodes, the scores flatter it."
