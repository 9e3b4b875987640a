"""Speed and accuracy, each beside its peer or its target. Run them with `make bench`, or `make bench ONLY=stars`."""
