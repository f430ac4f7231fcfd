"""Django's settings. The environment is the only source; docs/deployment.md lists its variables."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from recovery.paths import home


def env(name: str, default: str = "") -> str:
    """A variable's value, or the content of the file that `NAME_FILE` names."""
    if file := os.environ.get(f"{name}_FILE"):
        try:
            return Path(file).read_text().strip()
        except OSError as error:
            raise ImproperlyConfigured(f"{name}_FILE names {file}, which cannot be read: {error.strerror}.") from None
    return os.environ.get(name, "").strip() or default


def env_count(name: str, default: int) -> int:
    value = env(name, str(default))
    if not value.isdecimal() or not int(value):
        raise ImproperlyConfigured(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def env_url(name: str, *schemes: str) -> str:
    value = env(name)
    if value and not value.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}")
    return value


def generated_secret(path: Path) -> str:
    """A random key, made on first use. Linking a finished file into place lets processes start together."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(64))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


# Folders

HOME = home()
SCRATCH = HOME / "run"
for folder in (SCRATCH, SCRATCH / "spool", SCRATCH / "uploads", SCRATCH / "workers"):
    folder.mkdir(mode=0o700, exist_ok=True)
PACKAGE = Path(__file__).parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

# Security

DEBUG = False
SECRET_KEY = env("FACEMEND_SECRET_KEY") or generated_secret(HOME / "secret_key")
PUBLIC_URL = env_url("FACEMEND_URL", "http", "https").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env("FACEMEND_ALLOWED_HOSTS").replace(",", " ").split()]
if PUBLIC_URL:
    if urlsplit(PUBLIC_URL).path:
        raise ImproperlyConfigured("FACEMEND_URL cannot have a path: give Facemend a host name or a port of its own.")
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).netloc.removesuffix(f":{urlsplit(PUBLIC_URL).port}"))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|livez|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
METRICS_TOKEN = env("FACEMEND_METRICS_TOKEN")
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)

# Accounts and pages

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "webapp.jobs",
    "webapp.ops",
    "webapp.accounts",
    "webapp.galleries",
    "webapp.photos",
    "webapp.review",
    "webapp.api",
    "webapp.transfer",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.ops.middleware.private_responses",
    "webapp.ops.middleware.behind_proxy",
    "webapp.ops.middleware.OutageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "webapp.ops.middleware.limit_bodies",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "webapp.pages.RefusalMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "webapp.pages.service",
            ]
        },
    }
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # messages hold names
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
ROOT_URLCONF = "webapp.urls"
WSGI_APPLICATION = "webapp.wsgi.application"
TIME_ZONE = env("FACEMEND_TIME_ZONE", "UTC")
USE_I18N = False

# Database

DATABASE_URL = env_url("DATABASE_URL", "postgres", "postgresql", "sqlite")
database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "facemend.sqlite3"}
if DATABASE_URL:
    database = dict(dj_database_url.parse(DATABASE_URL))
if database["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE makes writers queue for the lock instead of failing half way; secure_delete zeroes deleted rows.
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON",
    }
else:
    database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
DATABASES = {"default": database | {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Files

MEDIA_ROOT = HOME / "media"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
FILE_UPLOAD_TEMP_DIR = SCRATCH / "uploads"
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage", "OPTIONS": {"allow_overwrite": True}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if S3_BUCKET := env("FACEMEND_S3_BUCKET"):
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": S3_BUCKET,
            "endpoint_url": env_url("FACEMEND_S3_ENDPOINT", "http", "https") or None,
            "region_name": env("FACEMEND_S3_REGION") or None,
            "access_key": env("FACEMEND_S3_ACCESS_KEY") or None,
            "secret_key": env("FACEMEND_S3_SECRET_KEY") or None,
            "max_memory_size": 100_000_000,
        },
    }

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

# Processes

REDIS_URL = env_url("REDIS_URL", "redis", "rediss")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = env_count("FACEMEND_WORKERS", min(CORES, 4))
WEB_PROCESSES = env_count("FACEMEND_WEB_PROCESSES", 1)
WEB_THREADS = env_count("FACEMEND_WEB_THREADS", 24)
JOB_SECONDS = env_count("FACEMEND_JOB_SECONDS", 300)

# Logs hold ids, never names, pictures or features.

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": env("FACEMEND_LOG_LEVEL", "WARNING").upper()},
    "loggers": {
        "django": {"handlers": []},
        # Its warnings quote the path of each refused request, and some paths hold a person's name.
        "django.request": {"level": "ERROR"},
    },
}
