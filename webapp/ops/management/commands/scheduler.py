import signal
import sys
from typing import Any

from django.core.management import BaseCommand

from webapp.jobs import sweeper


class Command(BaseCommand):
    help = "Rescue the jobs of dead workers, and delete what has expired. An installation needs one."
    requires_system_checks = ()

    def handle(self, **_: Any) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        sweeper.run()
