"""One check for the reading of any layout. It never changes a reading: it passes or refuses."""

from wm_envs.datasets.checking import jumps, late_actions, turns
from wm_envs.datasets.checking.sample import Sample
from wm_envs.datasets.choice import NONE
from wm_envs.datasets.dataset import Dataset


def check(dataset: Dataset) -> None:
    """Raises a ValueError that names what seems misread, and the flag that settles it.

    A flag that settles a doubt turns its check off.
    """
    if dataset.recipe or not dataset.transitions or not (sample := Sample(dataset)).seen.size:
        return
    choice = dataset.choice
    has_episodes = choice.episode != NONE
    if has_episodes and not choice.envs:
        turns.check(dataset.layout)
    if has_episodes and not choice.jumps and not choice.done:
        jumps.check_ends(sample)
    if not choice.logged:
        late_actions.check(sample)
    if has_episodes and not choice.jumps:
        jumps.check_within(sample)
