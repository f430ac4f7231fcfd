"""Protocols, metrics, plots and peers."""
