"""Where faces are: detection, landmarks, alignment and warps."""
