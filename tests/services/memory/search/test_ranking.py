import random
from datetime import date

import psycopg
import pytest

from bench.corpus import SHELVES, SMALL_SHELF, Corpus
from bench.exhaustive import exhaustive
from services.memory.search import index, nearest
from services.memory.search.index import Document, put, remove
from services.memory.search.searcher import Searcher

DAY = date(2026, 1, 1)


async def store(database, *documents):
    async with database.transaction() as connection:
        await put(connection, documents)


def alone(n, text, shelf="a", day=DAY):
    return Document(n, shelf, str(n), day, text)


async def test_a_role_that_reads_one_note_in_a_hundred_gets_the_true_top_five(database, monkeypatch):
    # Smaller than the corpus, so filtering after choosing would leave this role with almost nothing.
    monkeypatch.setattr(nearest, "ALL", 20)
    monkeypatch.setattr(nearest, "SHORTLIST", 20)
    corpus = Corpus(1200)
    searcher = Searcher(database, corpus)
    await store(database, *corpus.documents)
    await searcher.embed_pending()
    queries = corpus.queries([SMALL_SHELF], 10)
    readable = [document for document in corpus.documents if document.shelf == SMALL_SHELF]
    for query, wanted in zip(queries, exhaustive(readable, corpus.vectors, queries, 5), strict=True):
        hits, notice = await searcher.search(query, [SMALL_SHELF], 5)
        assert (len(hits), notice) == (5, None)
        assert [n for n, _ in hits] == [n for n, _ in wanted]
        assert dict(hits) == pytest.approx(dict(wanted), abs=1e-4)


@pytest.mark.parametrize(("recent", "block"), [(1, 1), (7, 50), (40, 16), (1024, 16_384)])
async def test_searches_between_random_changes_equal_an_exhaustive_ranking(
    database, monkeypatch, recent, block
):
    monkeypatch.setattr(index, "RECENT_SLOTS", recent)
    monkeypatch.setattr(index, "BLOCK_SLOTS", block)
    corpus, chance, kept = Corpus(120), random.Random(block), {}
    searcher, shelves = Searcher(database, corpus), SHELVES[:5]
    for round_ in range(8):
        changed = [corpus.documents[n] for n in chance.sample(range(60), 25)]
        changed = [each._replace(text=chance.choice(corpus.documents).text) for each in changed]
        kept |= {each.n: each for each in changed}
        await store(database, *changed)
        async with database.transaction() as connection:
            await remove(connection, [kept.pop(n).n for n in chance.sample([*kept], 4)])
            if round_ == 5:  # as `rebuild` does, behind the back of a process that has searched
                for table in index.TABLES:
                    await connection.execute(f"DELETE FROM {table}")
                await put(connection, [*kept.values()])
        await searcher.embed_pending()
        readable = sorted(each for each in kept.values() if each.shelf in shelves)
        queries = corpus.queries(SHELVES, 3)
        for query, wanted in zip(queries, exhaustive(readable, corpus.vectors, queries, 60), strict=True):
            hits, _ = await searcher.search(query, shelves, 60)
            assert dict(hits) == pytest.approx(dict(wanted), abs=1e-4)


async def test_a_short_shortlist_holds_the_nearest_of_those_that_the_role_may_read(database, monkeypatch):
    for name, value in [("ALL", 3), ("SIMILAR", 10), ("SHORTLIST", 3)]:
        monkeypatch.setattr(nearest, name, value)
    corpus = Corpus(200)
    searcher = Searcher(database, corpus)
    await store(database, *corpus.documents)
    await searcher.embed_pending()
    for document in corpus.documents[1:20]:
        corpus.vectors["nothing alike"] = corpus.vectors[document.text]
        assert (await searcher.search("nothing alike", SHELVES, 1)).hits == [(document.n, 0.3)]
        hits, _ = await searcher.search("nothing alike", {*SHELVES} - {document.shelf}, 3)
        assert len(hits) == 3 and all(corpus.documents[n].shelf != document.shelf for n, _ in hits)


async def test_notes_with_no_terms_fill_a_block_and_match_nothing(database, monkeypatch):
    monkeypatch.setattr(index, "RECENT_SLOTS", 2)
    await store(
        database, alone(1, "…"), alone(2, "the"), alone(3, "停損 " * 300), alone(4, "?"), alone(5, "!")
    )
    searcher = Searcher(database, None)
    assert (await searcher.search("停損", ["a"], 5)).hits == [(3, 1.0)]
    assert (await searcher.search("？", ["a"], 5)).hits == []


async def test_what_is_out_of_reach_or_removed_has_no_part_in_a_score(database):
    searcher = Searcher(database, None)
    await store(
        database, alone(1, "停損 部位"), alone(2, "停損 停損 均線"), alone(3, "部位 上限 很長的一句話")
    )
    before = await searcher.search("停損 部位", ["a"], 5, DAY)
    await store(database, alone(4, "停損", "b"), alone(5, "停損", day=date(2026, 1, 2)), alone(6, "部位"))
    async with database.transaction() as connection:
        await remove(connection, [6])
    assert len(before.hits) == 3 and await searcher.search("停損 部位", ["a"], 5, DAY) == before


async def test_a_rare_word_outweighs_a_common_one_and_a_replaced_text_is_gone(database):
    searcher = Searcher(database, None)
    await store(database, alone(1, "drawdown"), *(alone(n, "market market") for n in range(2, 6)))
    assert (await searcher.search("market drawdowns", ["a"], 1)).hits == [(1, 1.0)]
    await store(database, alone(1, "volume"))
    assert (await searcher.search("drawdown", ["a"], 5)).hits == []


async def test_without_pgvector_keywords_answer_until_it_is_installed(database, database_url):
    corpus = Corpus(5)
    searcher, [query] = Searcher(database, corpus), corpus.queries([SMALL_SHELF], 1)
    with psycopg.connect(database_url, autocommit=True) as owner:
        owner.execute("DROP EXTENSION vector")
        await store(database, *corpus.documents)
        assert await searcher.embed_pending() == 0
        hits, notice = await searcher.search(query, [SMALL_SHELF], 5)
        assert hits == [(0, 1.0)] and "lacks pgvector" in notice

        owner.execute('CREATE SCHEMA "odd %s"; GRANT USAGE ON SCHEMA "odd %s" TO PUBLIC')
        owner.execute('CREATE EXTENSION vector SCHEMA "odd %s"')
    assert await searcher.embed_pending() == 5
    assert await searcher.search(query, [SMALL_SHELF], 5) == ([(0, 1.0)], None)
