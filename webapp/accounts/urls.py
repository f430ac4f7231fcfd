from django.urls import path

from webapp.accounts import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="login"),
    path("sign-out/", views.sign_out, name="logout"),
    path("welcome/<str:token>/", views.welcome, name="welcome"),
    path("password/", views.password, name="password"),
    path("accounts/", views.accounts, name="accounts"),
    path("accounts/<int:pk>/", views.change_account, name="account-change"),
    path("accounts/<int:pk>/delete/", views.delete_account, name="account-delete"),
    path("audit/", views.audit, name="audit"),
    path("galleries/<int:pk>/audit/", views.gallery_audit, name="gallery-audit"),
]
