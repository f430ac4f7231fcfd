"""Uploaded photos, their batches, and what the engine found in them."""
