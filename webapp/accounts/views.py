from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from webapp.accounts import services
from webapp.accounts.forms import AccountForm, FirstAccountForm, SignInForm, shorten_password_help
from webapp.accounts.models import AuditEvent
from webapp.galleries.access import get_gallery, require_admin
from webapp.galleries.models import Role
from webapp.pages import Request, confirm, paged


@login_not_required
def sign_in(request: Request) -> HttpResponseBase:
    if request.htmx:
        return HttpResponseClientRefresh()
    view = LoginView.as_view(
        form_class=SignInForm,
        template_name="accounts/sign_in.html",
        extra_context={"no_accounts": not User.objects.exists()},
    )
    return view(request)


@require_POST
def sign_out(request: Request) -> HttpResponse:
    auth.logout(request)
    response = redirect("login")
    response["Clear-Site-Data"] = '"cache"'
    return response


@login_not_required
def welcome(request: Request, token: str) -> HttpResponse:
    """Where a one-time link leads: create the first account, or set an account's password."""
    invitation = services.find_invitation(token)
    if not invitation or (invitation.user and not invitation.user.is_active):
        return render(request, "accounts/welcome.html", status=404)
    posted = request.POST if request.method == "POST" else None
    form = SetPasswordForm(invitation.user, posted) if invitation.user else FirstAccountForm(posted)
    if form.is_valid():
        user = form.save(commit=False)
        services.accept_invitation(invitation, user)
        auth.login(request, user)
        return redirect("home")
    return render(request, "accounts/welcome.html", {"form": shorten_password_help(form), "account": invitation.user})


def password(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": shorten_password_help(form)})


def _show_link(request: Request, account: User) -> HttpResponse:
    link = request.build_absolute_uri(services.password_link(account, actor=request.user.username))
    return render(request, "accounts/link.html", {"account": account, "link": link, "days": services.LINK_LIFE.days})


def accounts(request: Request) -> HttpResponse:
    require_admin(request)
    form = AccountForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        return _show_link(request, services.create_account(**form.cleaned_data, actor=request.user.username))
    page = paged(request, User.objects.annotate(galleries=Count("memberships")).order_by("username"))
    return render(request, "accounts/accounts.html", {"form": form, "page": page})


@require_POST
def change_account(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    account = get_object_or_404(User, pk=pk)
    if "link" in request.POST:
        return _show_link(request, account)
    standing = request.POST.get("standing")
    services.change_account(account, admin=standing == "admin", active=standing != "suspended", by=request.user)
    messages.success(request, f"Saved {account.username}.")
    return redirect("accounts")


def delete_account(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    account = get_object_or_404(User, pk=pk)
    if request.method == "POST":
        services.delete_account(account, by=request.user)
        return redirect("accounts")
    consequence = "Their private photos are deleted too. What they added to galleries stays."
    return confirm(request, f"Delete {account.username}?", consequence, "Delete account", reverse("accounts"))


def _events(request: Request, events: QuerySet[AuditEvent]) -> dict:
    action = request.GET.get("action", "")
    if action in AuditEvent.Action.values:
        events = events.filter(action=action)
    page = paged(request, events.select_related("person", "photo", "batch", "gallery"))
    return {"page": page, "actions": AuditEvent.Action.choices, "action": action, "section": "audit"}


def audit(request: Request) -> HttpResponse:
    require_admin(request)
    return render(request, "accounts/audit.html", _events(request, AuditEvent.objects.all()))


def gallery_audit(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.OWNER)
    return render(request, "galleries/audit.html", {"gallery": gallery, **_events(request, gallery.events.all())})
