"""What every env is made of: a batch of worlds, its two Gymnasium forms, streams and kernels."""
