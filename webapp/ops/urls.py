from django.urls import path

from webapp.ops import views

urlpatterns = [
    path("healthz", views.healthz, name="healthz"),
    path("livez", views.livez, name="livez"),
    path("metrics", views.prometheus, name="metrics"),
    path("status/", views.status_page, name="status"),
]
