"""A CSV or a parquet file with one row a step."""

from wm_envs.datasets.table.columnar import read as read_parquet
from wm_envs.datasets.table.header import UnnamedColumns
from wm_envs.datasets.table.reading import read

__all__ = ["UnnamedColumns", "read", "read_parquet"]
