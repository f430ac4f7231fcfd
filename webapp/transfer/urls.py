from django.urls import path

from webapp.transfer import views

urlpatterns = [
    path("galleries/import/", views.import_gallery, name="gallery-import"),
    path("galleries/<int:pk>/transfer/", views.transfer, name="gallery-transfer"),
    path("galleries/<int:pk>/export/", views.export, name="gallery-export"),
]
