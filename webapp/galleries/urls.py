from django.urls import path

from webapp.galleries.views import galleries, people

urlpatterns = [
    path("", galleries.home, name="home"),
    path("demo/", galleries.demo, name="demo"),
    path("galleries/new/", galleries.create, name="gallery-create"),
    path("galleries/<int:pk>/", people.people, name="people"),
    path("galleries/<int:pk>/settings/", galleries.settings, name="gallery-settings"),
    path("galleries/<int:pk>/members/", galleries.members, name="gallery-members"),
    path("galleries/<int:pk>/delete/", galleries.delete, name="gallery-delete"),
    path("galleries/<int:pk>/rematch/", galleries.rematch, name="rematch"),
    path("galleries/<int:pk>/suggest/", people.suggest, name="suggest"),
    path("galleries/<int:pk>/enroll/", people.enrol, name="enrol"),
    path("galleries/<int:pk>/details/", people.import_details, name="import-details"),
    path("galleries/<int:pk>/people.csv", people.export_details, name="export-details"),
    path("people/<int:pk>/", people.person, name="person"),
    path("people/<int:pk>/edit/", people.edit, name="person-edit"),
    path("people/<int:pk>/merge/", people.merge, name="person-merge"),
    path("people/<int:pk>/delete/", people.delete, name="person-delete"),
    path("photos/<int:pk>/move/", people.move_photo, name="photo-move"),
    path("enrolments/<int:pk>/dismiss/", people.dismiss_warnings, name="enrolment-dismiss"),
]
