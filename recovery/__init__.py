"""Find, restore and identify partly hidden faces."""
