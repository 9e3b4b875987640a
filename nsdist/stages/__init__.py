"""The stages of a job. Each plans its result, works on what is missing, and seals it."""
