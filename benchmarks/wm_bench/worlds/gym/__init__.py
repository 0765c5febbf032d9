"""Any Gymnasium env as a pixel world."""
