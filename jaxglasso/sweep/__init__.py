"""Sweeps: the fits of many splits of the rows, reduced to one small record for each split."""
