"""The tables that the five steps write, one (window, system) at a time."""

from fact_dagster.model import PAGE_STATUSES, VERDICTS
from fact_dagster.store.schema import (
    JUDGE,
    RUN_ID,
    SYSTEM,
    TASK_ID,
    WINDOW,
    Column,
    Table,
    count,
    flag,
    rate,
    text,
    texts,
)

_REPORT = (WINDOW, SYSTEM, TASK_ID)
_REPORT_KEY = ("window", "system", "task_id")
_SPANS = "STRUCT(span_start BIGINT, span_end BIGINT)[]"
_EXTRACTOR = text("extractor", "The extractor, with its settings")
_FETCHER = text("fetcher", "The chain of fetchers")
_CALL_IDS = texts("call_ids", "The rows of `model_calls` behind it", provenance=True)

RAW_REPORTS = Table(
    "raw_reports",
    "One row is one report: one system's answer to one task.",
    _REPORT_KEY,
    (
        *_REPORT,
        count("position", "Its place among the system's reports", provenance=True),
        text("prompt", "The task's question", nullable=True),
        text("topic", "The task's field", nullable=True),
        text("language", "From the task list or the file, else detected"),
        text("text", "The report as Markdown; spans count its code points", bulky=True),
        Column("collected", "DATE", "The day when it was collected", nullable=True),
        text("file", "The file that it was read from", provenance=True),
        count("line", "Where its record starts in that file", nullable=True, provenance=True),
        text("kept_as", "The copy of that file, relative to the home", provenance=True),
        text("annotations", "Citations that an API gave beside the text, as JSON", bulky=True),
        text("recorded_stage", "The release stage that its file carried", nullable=True),
        text("recorded_pairs", "The pairs and verdicts that it carried, as JSON", bulky=True),
        texts("page_sets", "The sets in `supplied_pages` that came with it, first preferred"),
        RUN_ID,
    ),
)

EXTRACTED_PAIRS = Table(
    "extracted_pairs",
    "One row is one pair: a statement and a URL that one report cites for it, without duplicates.",
    ("pair_id",),
    (
        *_REPORT,
        text("pair_id", "A hash of the report, the normalized statement and the URL"),
        count("position", "Its place among the report's pairs"),
        text("statement", "The claim, free of markup"),
        text("url", "The cited page; a recorded URL stands as it is, even empty"),
        text("cited_as", "The URL as the report wrote it"),
        count("span_start", "Where the statement first starts in the report", nullable=True),
        count("span_end", "Where it ends, exclusive", nullable=True),
        Column("places", _SPANS, "Every place where the pair is cited"),
        text("flag", "Why the pair is doubtful", nullable=True),
        _EXTRACTOR,
        RUN_ID,
    ),
)

EXTRACTIONS = Table(
    "extractions",
    "One row is what the extractor made of one report.",
    _REPORT_KEY,
    (
        *_REPORT,
        count("pairs", "Pairs found"),
        count("unresolved", "Markers that lead to no URL"),
        count("prose_chars", "Characters of prose"),
        count("cited_chars", "Those that a citation covers", nullable=True),
        texts("notes", "What the user should know about the report"),
        text("failure", "Why the extractor gave no answer", nullable=True),
        _CALL_IDS,
        RUN_ID,
    ),
)

UNRESOLVED_MARKERS = Table(
    "unresolved_markers",
    "One row is one citation marker that leads to no URL.",
    (*_REPORT_KEY, "position"),
    (
        *_REPORT,
        count("position", "Its place among the report's unresolved markers"),
        text("statement", "The claim that it stands on"),
        text("cited_as", "The marker as the report wrote it"),
        count("span_start", "Where the statement starts in the report"),
        count("span_end", "Where it ends, exclusive"),
        RUN_ID,
    ),
)

FETCHED_PAGES = Table(
    "fetched_pages",
    "One row binds one URL that one report cites to the snapshot that it is judged on.",
    (*_REPORT_KEY, "url"),
    (
        *_REPORT,
        text("url", "The cited page"),
        text("status", "Whether the page is usable", allowed=PAGE_STATUSES),
        text("reason", "Why it has that status", provenance=True),
        text("snapshot_id", "Its row in `snapshots`", nullable=True, provenance=True),
        text("text_id", "Its row in `page_texts`, when the page is usable", nullable=True),
        texts("attempts", "The snapshot of each fetcher that was tried", provenance=True),
        flag("possibly_invented", "The link is dead, and the archive never saw it"),
        _FETCHER,
        RUN_ID,
    ),
)

JUDGE_LABELS = Table(
    "judge_labels",
    "One row is one judge's verdict on one pair.",
    ("pair_id", "judge"),
    (
        *_REPORT,
        text("pair_id", "The pair"),
        JUDGE,
        text("verdict", "Null while the pair is pending", nullable=True, allowed=VERDICTS),
        flag("partial", "Supported only in part; null where the judge cannot tell", nullable=True),
        rate("probability", "Of support, where the judge gives one"),
        text("evidence", "The passage or quote that the judge rests on", nullable=True),
        flag("evidence_found", "False for a quote that is not on the page", nullable=True),
        texts("missing", "The statement's figures and names that the page lacks"),
        text("reason", "Why it is pending or unknown", nullable=True, provenance=True),
        text("model", "The model version that answered", nullable=True),
        _CALL_IDS,
        text("judged_in", "The Dagster run that reached the verdict", provenance=True),
        RUN_ID,
    ),
)

SYSTEM_SCORES = Table(
    "system_scores",
    "One row is one system's FACT score in one window under one judge.",
    ("window", "system", "judge"),
    (
        WINDOW,
        SYSTEM,
        _EXTRACTOR,
        _FETCHER,
        JUDGE,
        rate("c_acc", "Supported pairs over pairs with a verdict, as a mean over tasks"),
        rate("c_acc_low", "Lower end of its 95% interval"),
        rate("c_acc_high", "Upper end of its 95% interval"),
        rate("c_acc_strict", "As `c_acc`, with partial support not counted"),
        rate("valid_rate", "Supported over supported and unsupported, pooled"),
        rate("valid_rate_low", "Lower end of its 95% interval"),
        rate("valid_rate_high", "Upper end of its 95% interval"),
        Column("e_cit", "DOUBLE", "Supported pairs a task", nullable=True, minimum=0),
        rate("cited_share", "The share of the reports' prose that some citation covers"),
        count("tasks", "Reports"),
        count("pairs", "Pairs: the sum of the next four"),
        count("supported", "Pairs that their page supports, wholly or in part"),
        count("unsupported", "Pairs that their page does not support"),
        count("unknown", "Pairs whose page is not usable"),
        count("pending", "Pairs without a verdict, through a fault on our side"),
        count("partial", "The supported pairs that are so only in part", nullable=True),
        count("unresolved", "Markers that lead to no URL"),
        *(count(f"pages_{s}", f"Distinct URLs whose page is `{s}`") for s in PAGE_STATUSES),
        count("pages_possibly_invented", "Dead URLs that the archive never saw"),
        count("unextracted_tasks", "Reports on which the extractor gave no answer"),
        texts("missing_tasks", "Tasks on the given task list that have no report"),
        texts("judge_versions", "The model versions that answered"),
        count("input_tokens", "Input tokens of the model calls that the score rests on"),
        count("output_tokens", "Their output tokens, reasoning included"),
        flag("incomplete", "Pairs or tasks are pending or missing, or no marker leads to a URL"),
        flag("stale", "A step that it rests on failed or has changed since", provenance=True),
        RUN_ID,
    ),
)

STEP_TABLES = (
    RAW_REPORTS,
    EXTRACTED_PAIRS,
    EXTRACTIONS,
    UNRESOLVED_MARKERS,
    FETCHED_PAGES,
    JUDGE_LABELS,
    SYSTEM_SCORES,
)
