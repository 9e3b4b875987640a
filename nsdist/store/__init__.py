"""Zarr stores and the run folder that holds them."""
