"""The refinement network of the default restoration: its examples, its layers and its training."""
