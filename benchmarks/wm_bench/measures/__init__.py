"""What is measured of a model of frames: success, probes, shares, maps, and the forecast."""
