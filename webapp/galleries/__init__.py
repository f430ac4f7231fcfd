"""Galleries, their members, and the people enrolled in them."""
