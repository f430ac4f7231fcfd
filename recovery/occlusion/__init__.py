"""Which part of a face is hidden."""
