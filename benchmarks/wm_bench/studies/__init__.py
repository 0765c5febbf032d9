"""How a model is trained and judged in each world. The experiments are sweeps over these."""
