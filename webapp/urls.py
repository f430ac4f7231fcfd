from django.urls import include, path

urlpatterns = [
    path("", include("webapp.ops.urls")),
    path("", include("webapp.accounts.urls")),
    path("", include("webapp.galleries.urls")),
    path("", include("webapp.photos.urls")),
    path("", include("webapp.review.urls")),
    path("", include("webapp.transfer.urls")),
    path("", include("webapp.api.urls")),
]
