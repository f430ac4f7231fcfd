from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm, UsernameField
from django.contrib.auth.models import User
from django.contrib.auth.validators import UnicodeUsernameValidator

from webapp.accounts import services
from webapp.errors import Refusal


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The user name or the password is wrong."}
    username = UsernameField(label="User name", widget=forms.TextInput({"autofocus": True}))

    def clean(self) -> dict:
        assert self.request
        typed, address = self.cleaned_data.get("username", ""), self.request.META.get("REMOTE_ADDR", "")
        try:
            services.begin_sign_in(typed, address)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal), code=refusal.code) from None
        # Phones capitalise the first letter of whatever is typed.
        if known := User.objects.filter(username__iexact=typed).first():
            self.cleaned_data["username"] = known.username
        cleaned = super().clean()
        if self.get_user():
            services.finish_sign_in(typed, address)
        return cleaned


class FirstAccountForm(UserCreationForm):
    class Meta(UserCreationForm.Meta):
        labels = {"username": "User name"}
        help_texts = {"username": ""}


class AccountForm(forms.Form):
    username = UsernameField(label="User name", max_length=150, validators=[UnicodeUsernameValidator()])
    admin = forms.BooleanField(label="Admin", help_text="Manages accounts, and owns every gallery.", required=False)

    def clean_username(self) -> str:
        if User.objects.filter(username__iexact=self.cleaned_data["username"]).exists():
            raise forms.ValidationError("There is an account with this name already.")
        return self.cleaned_data["username"]


def shorten_password_help(form: forms.BaseForm) -> forms.BaseForm:
    for name, field in form.fields.items():
        if name.endswith("password1"):
            field.help_text = "At least 8 characters, and not a common password."
        elif name.endswith("password2"):
            field.label, field.help_text = "Repeat it", ""
    return form
