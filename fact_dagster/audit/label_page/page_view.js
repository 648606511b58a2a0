// The stored page: its text with the statement's words marked, search, and jumps between passages.

const PASSAGE_CHARS = 300;
const MOST_HITS = 2000;

export class PageView {
  constructor(element) {
    this.element = element;
  }

  // `highlights` are [start, end] in code points, as the server counts.
  show(text, highlights) {
    const offsets = [0];
    for (const character of text) offsets.push(offsets.at(-1) + character.length);
    this.text = text;
    this.words = highlights.map(([start, end]) => ({ start: offsets[start], end: offsets[end] }));
    this.passages = likelyPassages(text, this.words);
    this.passage = -1;
    this.search("");
    this.element.scrollTop = 0;
  }

  search(query) {
    this.hits = findAll(this.text, query.trim());
    this.hit = -1;
    this.#draw();
  }

  // Gives what to say of the search.
  nextHit(step = 1) {
    const count = this.hits.length;
    if (!count) return "No match";
    this.hit = (this.hit + step + count) % count;
    this.#goTo(this.hits[this.hit].start);
    return `${this.hit + 1} of ${count}${count === MOST_HITS ? "+" : ""}`;
  }

  nextPassage() {
    if (!this.passages.length) return;
    this.passage = (this.passage + 1) % this.passages.length;
    this.#goTo(this.passages[this.passage]);
  }

  #draw() {
    const nodes = document.createDocumentFragment();
    let at = 0;
    this.marks = [];
    for (const span of withoutOverlaps(this.hits, this.words)) {
      const mark = document.createElement("mark");
      mark.textContent = this.text.slice(span.start, span.end);
      if (span.isHit) mark.className = "hit";
      nodes.append(this.text.slice(at, span.start), mark);
      this.marks.push({ end: span.end, mark });
      at = span.end;
    }
    nodes.append(this.text.slice(at));
    this.element.replaceChildren(nodes);
  }

  #goTo(offset) {
    this.element.querySelector(".current")?.classList.remove("current");
    const mark = this.marks.find(({ end }) => end > offset)?.mark;
    mark?.classList.add("current");
    // Near the top, since a passage goes on below its first word.
    mark?.scrollIntoView({ block: "start" });
  }
}

function findAll(text, query) {
  const hits = [];
  if (!query) return hits;
  const pattern = query.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
  for (const match of text.matchAll(new RegExp(pattern, "giu"))) {
    hits.push({ start: match.index, end: match.index + match[0].length, isHit: true });
    if (hits.length === MOST_HITS) break;
  }
  return hits;
}

// Both lists are in order. A word that a search hit touches gives way to it.
function withoutOverlaps(hits, words) {
  let next = 0;
  const clear = words.filter((word) => {
    while (next < hits.length && hits[next].end <= word.start) next++;
    return next === hits.length || hits[next].start >= word.end;
  });
  return [...hits, ...clear].sort((one, other) => one.start - other.start);
}

// Where the stretches start that hold the most of the statement's words, best first.
function likelyPassages(text, words) {
  const stretches = words.map(({ start }, first) => {
    const seen = new Set();
    for (let n = first; n < words.length && words[n].start < start + PASSAGE_CHARS; n++) {
      seen.add(text.slice(words[n].start, words[n].end).toLowerCase());
    }
    return { start, score: [...seen].join("").length };
  });
  const starts = [];
  for (const { start } of stretches.sort((one, other) => other.score - one.score)) {
    if (starts.every((taken) => Math.abs(taken - start) >= PASSAGE_CHARS)) starts.push(start);
    if (starts.length === 20) break;
  }
  return starts;
}
