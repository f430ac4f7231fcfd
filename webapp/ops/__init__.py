"""Running an installation: its processes, health, metrics and self-check."""
