"""The ranking that search should give, computed for every note with no index, shortlist or sketch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from services.memory.search.fusion import NEAREST, NEIGHBOURS, VECTOR_SHARE
from services.memory.search.index import Document
from services.memory.search.keywords import K1, B
from services.memory.search.terms import document_terms, query_terms


def exhaustive(
    documents: Sequence[Document], vectors: Mapping[str, np.ndarray], queries: Sequence[str], limit: int
) -> list[list[tuple[int, float]]]:
    """`documents` are those that the role may read, in order of `n`."""
    size, asked = len(documents), [query_terms(query) for query in queries]
    wanted = {term for terms in asked for term in (*terms.main, *terms.characters)}
    lengths, postings, files = np.zeros(size), defaultdict(list), defaultdict(list)
    for place, document in enumerate(documents):
        counts = document_terms(document.text)
        lengths[place] = counts.total()
        files[document.shelf, document.file].append(place)
        for term in wanted & counts.keys():
            postings[term].append((place, counts[term]))
    steps = range(1, NEIGHBOURS + 1)
    pairs = [
        pair for file in files.values() for step in steps for pair in zip(file, file[step:], strict=False)
    ]
    before, after = np.array(pairs, int).reshape(-1, 2).T
    damping = K1 * (1 - B + B * lengths / lengths.mean())
    matrix = np.array([vectors[document.text] for document in documents])

    def bm25(terms: list[str]) -> np.ndarray:
        scores = np.zeros(size)
        for term in postings.keys() & terms:
            places, counts = np.array(postings[term]).T
            rarity = np.log(1 + (size - len(places) + 0.5) / (len(places) + 0.5))
            scores[places] += rarity * counts / (counts + damping[places])
        return scores

    rankings = []
    for query, terms in zip(queries, asked, strict=True):
        keywords = bm25(terms.main)
        keywords += (keywords > 0) * bm25(terms.characters)
        cosines = matrix @ vectors[query]
        nearness = np.maximum(cosines - np.sort(cosines)[-min(NEAREST, size)], 0)
        own = (1 - VECTOR_SHARE) * keywords / (keywords.max() or 1) + VECTOR_SHARE * nearness / nearness.max()
        scores = own.copy()
        for ends in (before, after):
            np.maximum.at(scores, ends, (own[before] + own[after]) / 2)
        top = np.argsort(scores, kind="stable")[::-1][:limit]
        rankings.append([(documents[place].n, float(scores[place])) for place in top])
    return rankings
