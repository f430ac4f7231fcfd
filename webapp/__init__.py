"""The Django project and the `facemend` command."""
