"""What each kind of job does. A handler takes a `Work` and the job's arguments, and does its arithmetic outside any
transaction."""

HANDLERS = {
    "analyse": "webapp.jobs.handlers.analysis:analyse",
    "compare": "webapp.jobs.handlers.analysis:compare",
    "enrol": "webapp.jobs.handlers.enrolment:enrol",
    "unpack": "webapp.jobs.handlers.enrolment:unpack",
    "reindex": "webapp.jobs.handlers.upkeep:reindex",
    "rematch": "webapp.jobs.handlers.upkeep:rematch",
    "group": "webapp.jobs.handlers.upkeep:group",
    "compreface_recognize": "webapp.api.compreface.handlers:recognize",
    "compreface_verify_face": "webapp.api.compreface.handlers:verify_face",
    "compreface_detect": "webapp.api.compreface.handlers:detect",
    "compreface_verify": "webapp.api.compreface.handlers:verify",
}
