"""Models for `--device cuda`, on the emulated driver."""
