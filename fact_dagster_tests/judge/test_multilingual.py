import sys
from types import SimpleNamespace

import numpy as np
import pytest

from fact_dagster.judge.local import LocalJudge
from fact_dagster.judge.multilingual import ENCODER

ENGLISH = "The bridge was opened to traffic in 1987."
CHINESE = "大桥于1987年建成通车。"
FILLER = "Visitors can buy tickets at the harbour office, which is closed on public holidays.\n" * 9
TOPICS = [("bridge", "桥"), ("banana", "香蕉"), ("tickets",)]


def by_topic(texts):
    """A stand-in for the model: texts on one topic are alike in any language."""
    rows = np.array([[any(word in text for word in topic) for topic in TOPICS] for text in texts])
    vectors = np.c_[rows * 10, np.ones(len(texts))].astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def without_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)


@pytest.fixture
def hub(monkeypatch):
    """A stand-in for the library, which records how the model is asked for."""
    state = SimpleNamespace(local_only=[], reachable=True)

    def load(name, device, local_files_only):
        state.local_only.append(local_files_only)
        if local_files_only or not state.reachable:
            raise OSError("no such model here")
        return SimpleNamespace(encode=lambda texts, **options: by_topic(texts))

    library = SimpleNamespace(SentenceTransformer=load)
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    return state


@pytest.mark.parametrize(
    ("statement", "page"),
    [
        (CHINESE, ENGLISH),
        (ENGLISH, CHINESE),
        ("NVIDIA GeForce RTX 4090 Founders Edition 已停产。", FILLER),
        ("NVIDIA GeForce RTX 4090 已停产。", "The NVIDIA GeForce RTX 4090 is on sale."),
        (CHINESE, "Harbour Office | Opening Hours | Tickets"),
        (CHINESE, "その橋は1987年に開通しました。"),
        ("这座桥于春季开放，并成为当地的标志。", "這條橋樑於春天啟用，並變為該處的標誌。"),
        (ENGLISH, "Die Brücke wurde 1987 für den Verkehr freigegeben."),
        (ENGLISH, "Le pont a été ouvert à la circulation en 1987."),
        (ENGLISH, "Мост был открыт для движения в 1987 году."),
        ("Bridge opened 1987", "Die Brücke wurde 1987 für den Verkehr freigegeben."),
        ("Die Brücke wurde 1987 für den Verkehr freigegeben.", ENGLISH),
        (CHINESE, f"游客可以在港口办公室购买门票。\n{ENGLISH}"),
        (ENGLISH, f"Home | About us | Sign in to your account\n{CHINESE * 10}"),
    ],
)
def test_another_language_is_pending_without_the_extra(without_extra, statement, page):
    (label,) = LocalJudge().judge([statement], page)
    assert label.verdict is None
    assert 'pip install ".[multilingual]"' in label.reason
    assert "model judge" in label.reason


def test_a_bilingual_page_supports_either_language_without_the_extra(without_extra):
    labels = LocalJudge().judge([ENGLISH, CHINESE], f"{CHINESE}\n{ENGLISH}")
    assert [(label.verdict, label.model) for label in labels] == [("supported", "word-overlap")] * 2


def test_a_few_foreign_words_do_not_make_a_page_bilingual(without_extra):
    (label,) = LocalJudge().judge([ENGLISH], f"中文 | 日本語 | Deutsch\n{FILLER}")
    assert label.verdict == "unsupported"


def test_the_model_judges_only_the_pairs_in_two_languages():
    batches = []

    def encode(texts):
        batches.append(texts)
        return by_topic(texts)

    statements = [CHINESE, "香蕉富含钾元素。", CHINESE.replace("1987", "1978"), ENGLISH]
    judge = LocalJudge(encoder=lambda offline: encode)
    right, unrelated, wrong_year, english = judge.judge(statements, f"{FILLER}{ENGLISH}\n{FILLER}")
    assert (right.verdict, right.partial, right.model) == ("supported", False, ENCODER)
    assert ENGLISH in right.evidence
    assert unrelated.verdict == "unsupported"
    assert (wrong_year.partial, wrong_year.missing) == (True, ("1978",))
    assert english.model == "word-overlap"
    assert sum(len(batch) > 1 for batch in batches) == 1


def test_a_figure_leads_to_the_far_end_of_a_long_page():
    (label,) = LocalJudge(encoder=lambda offline: by_topic).judge([CHINESE], FILLER * 200 + ENGLISH)
    assert label.verdict == "supported"
    assert ENGLISH in label.evidence


def test_the_model_is_downloaded_once_when_it_is_not_here(hub):
    labels = [LocalJudge().judge([CHINESE], ENGLISH)[0] for _ in range(2)]
    assert [label.verdict for label in labels] == ["supported"] * 2
    assert hub.local_only == [True, False]


def test_offline_never_downloads(hub):
    (label,) = LocalJudge(offline=True).judge([CHINESE], ENGLISH)
    assert label.verdict is None
    assert "--online" in label.reason
    assert hub.local_only == [True]


def test_a_failed_download_is_pending_and_not_repeated_for_each_pair(hub):
    hub.reachable = False
    labels = LocalJudge().judge([CHINESE, CHINESE], ENGLISH)
    assert [label.verdict for label in labels] == [None, None]
    assert "no such model here" in labels[0].reason
    assert hub.local_only == [True, False]
