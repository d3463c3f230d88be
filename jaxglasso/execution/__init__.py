"""Execution plans and their executor. Only this package moves data to and from a device."""
