"""A CSV with one row a step."""

from wm_envs.datasets.table.reading import read

__all__ = ["read"]
