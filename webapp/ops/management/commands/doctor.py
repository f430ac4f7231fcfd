import sys
from typing import Any

from django.core.management import BaseCommand

from webapp.ops import checks


class Command(BaseCommand):
    help = "Check the installation and say what to fix. The exit status is 1 if something is broken."
    requires_system_checks = ()

    def handle(self, **_: Any) -> None:
        marks = {
            "good": self.style.SUCCESS("ok  "),
            "warn": self.style.WARNING("note"),
            "bad": self.style.ERROR("FAIL"),
        }
        findings = checks.run(checks.ALL)
        for finding in findings:
            self.stdout.write(f"{marks[finding.level]}  {finding.subject:<12} {finding.text}")
        if any(finding.level == "bad" for finding in findings):
            sys.exit(1)
