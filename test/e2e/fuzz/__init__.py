"""Seeded random models of nested control flow, with expected outputs from NumPy.

No node that runs ever faults, but many that a branch or a zero trip count skips would.
"""
