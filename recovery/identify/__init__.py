"""Who a face belongs to, judged by the part that shows.

descriptor = load_descriptor()
gallery = descriptor.gallery()
gallery.add("ada/1.jpg", "Ada", descriptor.template(photo, face))
result = gallery.rank(descriptor.probe(other_photo, other_face))
"""

from recovery.identify.catalogue import load_descriptor
from recovery.identify.crops import crop_descriptor, paper_descriptor
from recovery.identify.descriptors import Descriptor
from recovery.identify.gallery import Gallery
from recovery.identify.likeness import Comparison, compare, group
from recovery.identify.records import Candidate, DescriptorError, Identification, Probe, Template, Verdict
from recovery.identify.verdicts import flag_repeats, in_words, similarity

__all__ = [
    "Candidate",
    "Comparison",
    "Descriptor",
    "DescriptorError",
    "Gallery",
    "Identification",
    "Probe",
    "Template",
    "Verdict",
    "compare",
    "crop_descriptor",
    "flag_repeats",
    "group",
    "in_words",
    "load_descriptor",
    "paper_descriptor",
    "similarity",
]
