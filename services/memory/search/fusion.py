"""Joins the keyword and vector scores of a document, and those of its neighbours, into one."""

from collections.abc import Mapping

VECTOR_SHARE = 0.3
NEAREST = 200  # how many documents get a vector score: 1 for the nearest, down to 0 for the last
NEIGHBOURS = 2  # on each side

Scores = Mapping[int, float]


def best(scores: Scores, limit: int) -> list[tuple[int, float]]:
    """Of equals, the newer comes first."""
    return sorted(scores.items(), key=lambda item: (-item[1], -item[0]))[:limit]


def fuse(keywords: Scores, cosines: Scores) -> dict[int, float]:
    """From 0 to 1. Scores, not ranks: a rank hides how far ahead a document with the rare word is."""
    share = VECTOR_SHARE if cosines else 0
    top = max(keywords.values(), default=0)
    scores = {n: (1 - share) * score / top for n, score in keywords.items()}
    low, high = min(cosines.values(), default=0), max(cosines.values(), default=0)
    for n, cosine in cosines.items():
        scores[n] = scores.get(n, 0) + share * ((cosine - low) / (high - low) if high > low else 1)
    return scores


def lift(scores: Scores, neighbours: list[tuple[int, int]]) -> dict[int, float]:
    """A document rises halfway to its best neighbour, so an answer follows the question that matched."""
    lifted = dict(scores)
    for leader, n in neighbours:
        if n in scores:
            lifted[n] = max(lifted[n], (scores[n] + scores[leader]) / 2)
    return lifted
