"""The human audit, as far as it concerns a page's systems."""

from collections.abc import Sequence

from fact_dagster.html_report.systems import SystemKey
from fact_dagster.results.audit import audit_report, report_of
from fact_dagster.results.audit_records import read_audits
from fact_dagster.store.methods import load_methods
from fact_dagster.store.schema import Row
from fact_dagster.store.transaction import Transaction


def audit_of(db: Transaction, keys: Sequence[SystemKey]) -> Row | None:
    """None without an audit. A page of some systems tells nothing of the others."""
    is_whole = set(keys) >= load_methods(db).keys()
    if is_whole:
        report = audit_report(db)
    else:
        report = report_of([audit for key in keys for audit in read_audits(db, **key._asdict())])
    return report | {"is_whole": is_whole} if report["systems"] else None
