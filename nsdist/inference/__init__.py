"""Likelihood terms, samplers and mock observations: arrays in, arrays out."""
