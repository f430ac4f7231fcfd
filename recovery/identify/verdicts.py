"""From scores to `match`, `review` or `unknown`."""

import math
from collections.abc import Sequence
from dataclasses import replace

from recovery.face import MOST_HIDDEN
from recovery.identify.records import Candidate, Identification, Verdict

MATCH = 2.0  # one stranger in a hundred
REVIEW = 1.0  # one in ten
UNLIKE = 0.5  # against one person alone, a third of strangers score more
CLEAR_LEAD = 0.3  # the second person is half as likely a coincidence as the first, or the two go to review


def judge(candidates: Sequence[Candidate], occluded: float) -> tuple[Verdict, str]:
    """The verdict on a ranking, and its reason."""
    if occluded > MOST_HIDDEN:
        return "unknown", f"Too little of the face shows: {occluded:.0%} of it is hidden."
    if not candidates:
        return "unknown", "Nobody is enrolled to compare this face with."
    best = candidates[0].score
    if best < REVIEW:
        return "unknown", "No enrolled person is more like this face than a stranger could be."
    if best < MATCH:
        return "review", "There is a likeness, but some strangers look as much alike."
    if len(candidates) > 1 and best - candidates[1].score < CLEAR_LEAD:
        return "review", "Two enrolled people fit this face about equally well."
    return "match", "Fewer than 1 stranger in 100 looks this much like anyone enrolled."


def flag_repeats(results: Sequence[Identification]) -> list[Identification]:
    """One photo's results, with each person a match once at most: their weaker matches are flagged for review."""
    flagged, named = list(results), set()
    matches = [index for index, result in enumerate(results) if result.verdict == "match"]
    for index in sorted(matches, key=lambda index: -results[index].candidates[0].score):
        name = results[index].candidates[0].name
        if name in named:
            reason = "Another face in this photo matches the same person better."
            flagged[index] = replace(results[index], verdict="review", reason=reason, repeated=True)
        named.add(name)
    return flagged


def similarity(score: float) -> float:
    """A score on a scale of 0 to 1, on which `review` starts at 0.4 and `match` at 0.6."""
    return 0.5 + 0.5 * math.tanh(math.atanh(0.2) * (2 * score - MATCH - REVIEW) / (MATCH - REVIEW))


def in_words(score: float) -> str:
    """A score for a layperson."""
    steps = [(5, "very strong likeness"), (MATCH, "strong likeness"), (REVIEW, "some likeness")]
    return next((words for least, words in steps if score >= least), "no more alike than a stranger")
