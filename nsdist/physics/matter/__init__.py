"""Uniform matter, from a family's field equations, and the crust above it."""
