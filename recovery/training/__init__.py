"""What makes each shipped weight. The only package that imports torch."""
