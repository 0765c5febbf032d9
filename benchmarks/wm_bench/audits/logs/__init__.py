"""An audit on a log, which needs no simulator."""
