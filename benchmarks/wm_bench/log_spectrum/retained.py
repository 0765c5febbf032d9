"""What each objective keeps of a log, in the user's own columns and in words."""

import numpy as np

from wm_agents.spectrum.subspaces import column_variance, kept_subspaces, subject
from wm_agents.theory import LossWeights
from wm_bench.log_spectrum.findings import Findings
from wm_bench.log_spectrum.flat_log import FlatLog
from wm_bench.report.entries import number
from wm_bench.report.text import few, listed, printable
from wm_envs.datasets.names import counted

DROPPED, KEPT = 0.2, 0.8
"""A sentence calls a column dropped below the first R², and kept from the second."""
NAMED = 8, 7
"""The most columns in one list of a sentence, and how many of a longer one are named."""
MODES = 12
"""A table lists so many modes of frames, or a few more than a wider latent holds."""


class Retained:
    def __init__(self, log: FlatLog, findings: Findings, latent: int, weights: LossWeights) -> None:
        self.log, self.findings, self.latent, self.weights = log, findings, latent, weights
        self.unit = "mode" if log.frame else "column"
        joint, directions = findings.joint, findings.components
        d = log.width if directions is None else len(directions)
        self.subspaces = kept_subspaces(joint, d, latent, weights)
        if directions is None:
            columns, variance = log.dataset.names, column_variance(joint, d)
        elif log.frame:
            directions = directions @ findings.spectrum.directions.T
            variance = ((joint[:d, :d] + joint[-d:, -d:]) @ directions * directions).sum(0) / 2
            columns = [f"mode {mode}" for mode in range(len(variance))]
        else:
            columns, variance = log.dataset.names, findings.variance
        self.columns, self.variance = columns, variance
        """The log's own columns. Frames have too many, so their modes stand in."""
        self.shares = {n: own.retained(variance, directions) for n, own in self.subspaces.items()}
        """For each objective, the R² of each column on what it keeps."""

    def shown(self, most: int) -> list[int]:
        """Of too many columns, those that some objective keeps best."""
        best = np.max([*self.shares.values()], axis=0)
        most = min(most, max(self.latent + 4, MODES)) if self.log.frame else most
        return sorted(np.argsort(-best, kind="stable")[:most].tolist())

    def table(self, most: int) -> list[list[str]]:
        """A header, and a line for each of up to `most` columns."""
        lines = [[self.unit, *self.shares]]
        for column in self.shown(most):
            varies = self.variance[column] > 0
            shares = [own[column] if varies else np.nan for own in self.shares.values()]
            lines.append([self.label(column), *(number(own, ".2f", absent="-") for own in shares)])
        return lines

    def label(self, column: int) -> str:
        if self.log.frame:
            return f"{column}: {self.log.place(self.findings.spectrum.directions[column])}"
        return printable(self.columns[column])

    def sentences(self, quoted: str = "`{}`") -> dict[str, str]:
        """One or two for each objective. `quoted` is the format of a column's name."""
        start, said = f"With {counted(self.latent, 'dimension')}", {}
        for name, subspace in self.subspaces.items():
            if not subspace.rank:
                verdict = "keeps nothing."
            elif self.log.frame:
                verdict = self._of_frames(name)
            else:
                verdict = self._of_columns(name, quoted)
            if 0 < subspace.rank < self.latent:
                verdict += f" It uses only {subspace.rank} of the dimensions."
            said[name] = f"{start}, {subject(name)} {verdict}"
        return said

    def notes(self) -> list[str]:
        notes = ["each column was scaled to a variance of 1"] if self.log.scale else []
        empty = [name for name in ("vae", "e2c", "dreamer") if not self.subspaces[name].rank]
        if not empty:
            return notes
        weights, variance = self.weights, self.findings.spectrum.variance
        # Below this, the k largest modes score above 0 however unpredictable they are.
        enough = variance[self.latent - 1] / (weights.beta + weights.lam)
        advice = f"--sigma2 {enough / 2:.1g}"
        if not self.log.scale and not self.log.frame:
            advice += ", or --standardise if the columns' units differ"
        who = listed([subject(name) for name in empty])
        verb = "keeps" if len(empty) == 1 else "keep"
        return [
            *notes,
            f"{who} {verb} nothing, as σ² = {weights.sigma2:g} is large for "
            f"these units: the largest mode's variance is {variance[0]:.3g}. Try {advice}",
        ]

    def _of_columns(self, name: str, quoted: str) -> str:
        shares = self.shares[name]
        rising = [column for column in shares.argsort(kind="stable") if self.variance[column] > 0]
        names = {column: quoted.format(self.label(column)) for column in rising}
        dropped = [names[column] for column in rising if shares[column] < DROPPED]
        kept = [names[column] for column in sorted(rising) if shares[column] >= KEPT]
        if len(kept) == len(rising):
            return "keeps every column."
        if dropped:
            verdict = f"drops {few(dropped, *NAMED)}."
        else:
            verdict = f"keeps least of {names[rising[0]]} (R² {shares[rising[0]]:.2f})."
        return f"{verdict} It keeps {few(kept, *NAMED)}." if kept else verdict

    def _of_frames(self, name: str) -> str:
        shares = self.shares[name]
        held = shares @ self.variance / self.findings.whole_variance
        verdict = f"keeps {min(held, 1):.0%} of the frames' variance"
        if not (kept := [str(mode) for mode in np.flatnonzero(shares >= KEPT)]):
            return f"{verdict}, and no whole mode."
        return f"{verdict}, with {'modes' if len(kept) > 1 else 'mode'} {few(kept, *NAMED)}."
