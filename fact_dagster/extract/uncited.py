"""The sentences of a report that state a figure or a name, and that no citation covers."""

from fact_dagster.extract.document import Document
from fact_dagster.extract.statements import sentences_of, tidy
from fact_dagster.model import Extraction
from fact_dagster.text.words import digit_terms, distinct_terms


def uncited_sentences(document: Document, extraction: Extraction) -> list[str]:
    """A sentence whose marker leads to no URL is cited, though badly, and so not among them."""
    cited = [place for pair in extraction.pairs for place in pair.places]
    cited += [marker.place for marker in extraction.unresolved]
    covered = bytearray(max((place.end for place in cited), default=0))
    for start, end in set(cited):
        covered[start:end] = b"\1" * (end - start)
    found = []
    for block in document.blocks:
        if block.line.kind in ("heading", "header"):
            continue
        for prose in block.parts:
            for start, end in sentences_of(prose):
                sentence = tidy(prose.text[start:end])
                if covered.find(1, *prose.place(start, end)) < 0 and _is_specific(sentence):
                    found.append(sentence)
    return list(dict.fromkeys(found))


def _is_specific(sentence: str) -> bool:
    return bool(digit_terms(sentence)) or any(term.is_name for term in distinct_terms(sentence))
