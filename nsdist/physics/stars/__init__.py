"""From a table of energy density and pressure to a sequence of stars."""
