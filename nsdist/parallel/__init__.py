"""Ranks, workers and schedulers. MPI and Dask are imported only when they are used."""
