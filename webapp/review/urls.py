from django.urls import path

from webapp.review import views

urlpatterns = [
    path("galleries/<int:pk>/review/", views.queue, name="review"),
    path("galleries/<int:pk>/review/people/", views.by_person, name="review-by-person"),
    path("people/<int:pk>/matches/", views.matches, name="person-matches"),
    path("galleries/<int:pk>/undo/", views.undo, name="undo"),
    path("galleries/<int:pk>/unknown/", views.unknown, name="unknown"),
    path("galleries/<int:pk>/unknown/name/", views.name_group, name="name-group"),
    path("faces/<int:pk>/decide/", views.decide, name="decide"),
    path("faces/<int:pk>/enroll/", views.enrol, name="face-enrol"),
    path("faces/<int:pk>/restore/", views.restore, name="face-restore"),
]
