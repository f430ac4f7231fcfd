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
}
