from django import forms

from webapp.galleries.details import ENCODINGS
from webapp.galleries.models import LONGEST_NAME
from webapp.galleries.services import LONGEST_KEEP_DAYS


class NewGalleryForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME)
    cropped = forms.BooleanField(
        label="Aligned crops",
        help_text="For controlled sets, where every picture is one face, cut out and aligned. Leave it off for photos.",
        required=False,
    )


class GalleryForm(NewGalleryForm):
    keep_days = forms.IntegerField(
        label="Days to keep analysed photos",
        help_text="Older ones are deleted with their results and decisions. Enrolled photos stay. Empty keeps all.",
        min_value=1,
        max_value=LONGEST_KEEP_DAYS,
        required=False,
    )
    keep_api_photos = forms.BooleanField(
        label="Keep photos from CompreFace clients",
        help_text="They then show up under Photos and in the review queue.",
        required=False,
    )


class PersonForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME, widget=forms.TextInput({"dir": "auto"}))
    external_id = forms.CharField(label="External id", max_length=LONGEST_NAME, required=False)
    notes = forms.CharField(widget=forms.Textarea({"rows": 3, "dir": "auto"}), required=False)
    consent = forms.CharField(
        label="Consent note",
        help_text="What they agreed to, and when.",
        widget=forms.Textarea({"rows": 2, "dir": "auto"}),
        required=False,
    )


class DetailsForm(forms.Form):
    file = forms.FileField(label="CSV file", widget=forms.FileInput({"accept": ".csv,.tsv,.txt,text/csv"}))
    encoding = forms.ChoiceField(label="Saved as", choices=list(ENCODINGS.items()))
