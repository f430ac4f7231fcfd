"""CompreFace 1.2's recognition, detection and verification routes, so that its clients work unchanged."""
