"""The REST API, its keys, and the routes that CompreFace's clients call."""
