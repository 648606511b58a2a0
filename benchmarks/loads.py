"""Made-up systems of the paper's size, on pages as long as real ones."""

import json
import random
import re
import zlib

from fact_dagster.fetch.recorded import recorded_page
from fact_dagster_tests.harness import write_lines
from fact_dagster_tests.stand_ins.server import Reply
from fact_dagster_tests.stand_ins.web import Delayed

REPORTS_A_SYSTEM = 100
# 16 systems then have 25,000 pages and 50,000 pairs.
PAGES_A_SYSTEM = 1563
_SENTENCE = re.compile(r"(?<=\. )[A-Z][A-Za-z0-9 ,-]{80,220}(?=\. )")


class Library:
    """The usable pages of a recorded run. Every URL gets one, with a line of its own."""

    def __init__(self, data):
        with (data / "runs" / "dls" / "validated.jsonl").open(encoding="utf-8") as file:
            cited = [c for line in file for c in json.loads(line)["citations_deduped"].values()]
        texts = [c["url_content"].replace("\x00", "") for c in cited]
        self.texts = [text for text in texts if recorded_page("", text).status == "ok"]
        self.sentences = [_SENTENCE.findall(text) for text in self.texts]
        self.anywhere = [sentence for own in self.sentences for sentence in own]

    def number(self, key):
        return zlib.crc32(key.encode()) % len(self.texts)

    def page(self, key):
        return f"Copy {key}\n\n{self.texts[self.number(key)]}"

    def system(self, folder, name, site, reports=REPORTS_A_SYSTEM):
        """Two pairs on each page, three in four taken from it, amid as much uncited prose."""
        draw = random.Random(name)
        articles = [[] for _ in range(reports)]
        for number in range(PAGES_A_SYSTEM * reports // REPORTS_A_SYSTEM):
            path = f"/{name}/{number}"
            own = self.sentences[self.number(path)] or self.anywhere
            for lead in ("First", "Second"):
                claim = draw.choice(own if draw.random() < 0.75 else self.anywhere)
                filler = ". ".join(draw.sample(self.anywhere, 3))
                articles[number % reports] += [f"{lead}, {claim} ([link]({site}{path})).", filler]
        rows = ({"id": n, "article": "\n\n".join(parts)} for n, parts in enumerate(articles, 1))
        return write_lines(folder / f"{name}.jsonl", rows)


class LibrarySite(Delayed):
    def __init__(self, library, delay=None):
        super().__init__(delay)
        self.library = library

    def answer(self, request):
        plain = {"Content-Type": "text/plain; charset=utf-8"}
        return Reply(self.library.page(request.path), headers=plain)
