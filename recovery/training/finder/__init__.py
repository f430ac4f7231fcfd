"""Training of the detector, the face network and the landmark predictor, on faces that we cover ourselves."""
