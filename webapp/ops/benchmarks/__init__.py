"""Benchmarks of the running service. Each starts a throwaway installation on this machine's loopback."""
