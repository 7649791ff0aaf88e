"""The benchmark that `tools/dev bench` runs."""
