#!/usr/bin/env python
"""Django's command line for a checkout."""

import sys

from webapp.cli import manage

if __name__ == "__main__":
    manage(sys.argv[1:])
