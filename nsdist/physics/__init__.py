"""Matter and stars: arrays and records in, arrays and records out. Nothing here knows of files or ranks."""
