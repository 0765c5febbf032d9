"""Encoders, predictors and decoders."""
