"""What reviewers decide about the faces that the engine found."""
