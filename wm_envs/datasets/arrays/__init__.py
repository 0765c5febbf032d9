"""Logs that are named arrays, whatever file holds them: where their episodes lie."""
