"""The modes of logged transitions: their variance, persistence and control. Needs only numpy."""

from wm_agents.spectrum.components import Components
from wm_agents.spectrum.covariance import Moments
from wm_agents.spectrum.modes import Spectrum, estimate

__all__ = ["Components", "Moments", "Spectrum", "estimate"]
