"""The two ways to run Facemend, each as one object that can be started again after any part of it has died."""

from contextlib import ExitStack, suppress

from tests.servers import S3, Installation, Postgres, Redis
from webapp.ops.trial import until


class Embedded(Installation):
    """`facemend serve` with two workers, and everything in one folder below `disk`."""

    def __init__(self, disk, env=None):
        super().__init__(disk / "home", workers=2, env=env)
        self.servers = []
        self.commands = [(("serve", "--port", str(self.port), "--workers", "2"), {})]
        self.started = {}

    def start(self):
        try:
            self.revive()
        except BaseException as error:
            self.stop()
            error.add_note(self.log.read_text())
            raise
        return self

    def revive(self):
        """Start whatever has ended, as a service manager would, until a worker is ready."""

        def ready():
            for server in self.servers:
                server.revive()
            for index, (arguments, env) in enumerate(self.commands):
                if index not in self.started or self.started[index].poll() is not None:
                    self.started[index] = self.spawn(*arguments, **env)
            return self.answers("/healthz") and len(self.worker_processes()) == self.workers

        until(ready, 180, every=0.2, what="Facemend to come back")


class Full(Embedded):
    """The Compose file's commands on PostgreSQL, Redis and S3. With `remote`, one worker shares no folder."""

    def __init__(self, disk, env=None, *, remote=False):
        with ExitStack() as stack:
            self.postgres, self.redis, self.s3 = (stack.enter_context(kind(disk)) for kind in (Postgres, Redis, S3))
            self.resources = stack.pop_all()
        services = {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url, **self.s3.env}
        super().__init__(disk, services | (env or {}))
        self.servers = [self.postgres, self.redis, self.s3]
        self.commands = [
            (("web", "--port", str(self.port)), {}),
            (("scheduler",), {}),
            (("worker", "--workers", "1"), {}),
            (("worker", "--workers", "1"), {"FACEMEND_HOME": str(disk / "another-host")} if remote else {}),
        ]

    def start(self):
        self.started[0] = self.spawn(*self.commands[0][0])
        # As in the Compose file, the rest waits for the web server, which makes the tables.
        with suppress(TimeoutError):
            until(lambda: self.answers("/livez"))
        return super().start()

    def stop(self):
        with self.resources:
            super().stop()
