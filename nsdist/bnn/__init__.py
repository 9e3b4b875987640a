"""Bayesian neural networks. Only `training` imports TensorFlow."""
