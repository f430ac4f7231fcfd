"""Background work. A job row is the truth, and a Celery message is only a nudge to look at the table."""
