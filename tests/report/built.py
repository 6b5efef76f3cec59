"""Results to word, made by changing the fields of a few audits that the tests share."""

import functools
from dataclasses import replace

import btjax
from btjax.report.warnings import sentences
from tests.examples import CYCLE, counts

FEW = [("x", "y", 3, 2, 0), ("y", "z", 2, 3, 0), ("z", "x", 3, 2, 0)]


@functools.cache
def audit_of(*rows):
    """That of one prompt with these rows."""
    return btjax.audit(counts(q=rows))


def built(rows=CYCLE, notices=(), **summary):
    """The audit of these rows, with other notices and other values in its summary."""
    audit = audit_of(*rows)
    summary = replace(audit.summary, warnings=sentences(notices), **summary)
    return replace(audit, summary=summary, _notices=list(notices))
