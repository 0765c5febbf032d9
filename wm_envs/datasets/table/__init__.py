"""A CSV or a parquet file with one row a step."""
