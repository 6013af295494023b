import random

import bm25s
import numpy as np

from afterfold_adapters.baselines.search.keywords import KeywordIndex, extract_terms


def build_index(*texts):
    index = KeywordIndex()
    for text in texts:
        index.add(text)
    return index


def test_scores_equal_those_of_bm25s_while_the_index_grows():
    rng, words = random.Random(0), [f"w{n}" for n in range(60)]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 40))) for _ in range(120)]
    index = KeywordIndex()
    for size, text in enumerate(texts, 1):
        index.add(text)
        if size % 40 == 0:
            reference = bm25s.BM25()
            reference.index([text.split() for text in texts[:size]], show_progress=False)
            expected = reference.get_scores(["w1", "w7", "w30"])
            np.testing.assert_allclose(index.compute_scores("w1 w7 w30"), expected, rtol=1e-5)


def test_an_identifier_is_found_by_its_parts():
    assert extract_terms("maxHTTPRetries retry_limit") == [
        *("maxhttpretries", "max", "http", "retries", "retry_limit", "retry", "limit")
    ]


def test_chinese_is_found_without_spaces():
    assert build_index("今天天氣很好", "備份伺服器在台北").search("伺服器在哪裡", 5) == [1]


def test_no_shared_word_means_no_hit():
    assert build_index("alpha").search("beta", 5) == build_index().search("beta", 5) == []


def test_terms_are_split_at_every_separator_after_normalisation():
    text = "12→café ﬁle\u00a0x\x1cy a<\u0338b e\u0301 ＡB\ud800z"
    assert extract_terms(text) == ["12", "café", "file", "x", "y", "a", "b", "é", "ab", "z"]


def test_ties_at_the_limit_go_to_the_newest_documents():
    assert build_index("a", "a a", "a", "b", "a").search("a", 3) == [1, 4, 2]
