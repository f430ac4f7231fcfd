from django.urls import include, path

urlpatterns = [path("", include("webapp.ops.urls"))]
