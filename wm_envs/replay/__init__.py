"""Any Gymnasium env as a goal env with a nuisance. Its goals are made by replay from a seed."""

from wm_envs.replay.goal import ReplayGoal

__all__ = ["ReplayGoal"]
