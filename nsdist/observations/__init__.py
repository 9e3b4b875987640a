"""The terms of a job that bring data of their own: samples, named observations, theory bands and users' code."""
