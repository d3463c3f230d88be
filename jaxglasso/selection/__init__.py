"""Choosing λ: criteria, their grids, the search and its result."""
