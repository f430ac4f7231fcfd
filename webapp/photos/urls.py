from django.urls import path

from webapp.photos.views import batches, files, photos

urlpatterns = [
    path("restore/", batches.restore, name="restore"),
    path("compare/", batches.compare, name="compare"),
    path("compare/<int:pk>/", batches.comparison, name="comparison"),
    path("galleries/<int:pk>/photos/", batches.photos, name="photos"),
    path("galleries/<int:pk>/faces/", batches.faces, name="faces"),
    path("galleries/<int:pk>/results/", batches.export_gallery, name="gallery-results"),
    path("batches/", batches.start, name="batch-start"),
    path("batches/<int:pk>/", batches.batch, name="batch"),
    path("batches/<int:pk>/upload/", batches.upload, name="batch-upload"),
    path("batches/<int:pk>/cancel/", batches.cancel, name="batch-cancel"),
    path("batches/<int:pk>/retry/", batches.retry, name="batch-retry"),
    path("batches/<int:pk>/delete/", batches.delete, name="batch-delete"),
    path("batches/<int:pk>/results/", batches.export_batch, name="batch-results"),
    path("photos/<int:pk>/", photos.photo, name="photo"),
    path("photos/<int:pk>/report/", photos.report, name="photo-report"),
    path("photos/<int:pk>/rerun/", photos.rerun, name="photo-rerun"),
    path("photos/<int:pk>/pick/", photos.pick, name="photo-pick"),
    path("photos/<int:pk>/delete/", photos.delete, name="photo-delete"),
    path("photos/<int:pk>/group.jpg", files.group_photo, name="photo-group"),
    path("runs/<int:pk>/preview.jpg", files.preview, name="run-preview"),
    path("runs/<int:pk>/restored.png", files.restored, name="run-restored"),
    path("runs/<int:pk>/mask.png", files.mask, name="run-mask"),
    *(path(f"results/<int:pk>/{view}.jpg", files.face, {"view": view}, name=f"result-{view}") for view in files.VIEWS),
    path("results/<int:pk>/<slug:name>.png", files.layer, name="result-layer"),
    path("enrolments/<int:pk>/face.jpg", files.enrolled_face, name="enrolment-face"),
]
