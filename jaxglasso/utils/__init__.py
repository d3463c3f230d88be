"""Errors, validation, linear algebra, memory checks and atomic writes."""
