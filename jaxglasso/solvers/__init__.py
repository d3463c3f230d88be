"""Traceable iterations on the dual problem, and the loop over λ."""
