"""A folder that checks and times compiled models on any machine with an NVIDIA driver."""
