"""The Celery application. Its one message is a nudge: "there may be work in the jobs table"."""

import os
import warnings

from celery import Celery
from celery.exceptions import SecurityWarning
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
# Celery's warning about running as root concerns pickled messages, which we do not accept.
warnings.filterwarnings("ignore", category=SecurityWarning)

WORK = "facemend.work"

app = Celery("facemend", include=["webapp.jobs.tasks"])
app.conf.update(
    task_default_queue="facemend",
    task_ignore_result=True,
    task_publish_retry=False,
    # With late acknowledgement and no prefetching, a busy worker holds no nudge that an idle one could take.
    task_acks_late=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
)
if settings.REDIS_URL:
    app.conf.update(
        broker_url=settings.REDIS_URL,
        broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10},
    )
else:
    spool = str(settings.SCRATCH / "spool")
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport="webapp.jobs.spool:Transport",
        broker_transport_options={"data_folder_in": spool, "data_folder_out": spool, "polling_interval": 0.025},
    )
