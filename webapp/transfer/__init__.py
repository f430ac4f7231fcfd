"""Moving data in and out: a gallery as a ZIP, and a backup of the whole installation."""
