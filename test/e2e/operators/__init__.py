"""Differential tests of each family of operators, on sizes that are known only at run time."""
