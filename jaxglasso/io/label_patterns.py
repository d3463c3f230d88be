"""Tests on the text of labels, which distinguish identifiers and headers from data."""

import re
from collections import Counter

ENTITY_REGEX = (
    r"sample|subj(ect)?|participant|patient|respondent|response|person|individual|specimen"
    r"|animal|donor|student|user|customer|household|record|gene|probe|feature|otu|entrez|tax"
)
# These patterns match the output of `normalize_name`.
IDENTIFIER_PATTERN = re.compile(
    rf"(.* )?(ids?|identifier|uuid|barcode)|id (no|nr|num|number|code|{ENTITY_REGEX})"
    rf"|({ENTITY_REGEX}|case|row|study|serial|obs) ?(id|no|nr|num|number|code|#|index)"
    r"|entrez.*|[epu]id|usubjid|seqn|mrn"
)
ENTITY_PATTERN = re.compile(ENTITY_REGEX)
INDEX_PATTERN = re.compile(
    r"index|idx|row|case|obs|key|no|nr|#|name|day|year|timestamp|(.* )?date(time)?|level \d"
)
UNNAMED_PATTERN = re.compile(r"(Unnamed: [\d.]+|\.\.\.1|index)?")  # empty, or from pandas or readr
COMMENT_PATTERN = re.compile(r"#(?!\d)")
MIN_TEMPLATE_FRACTION = 0.75  # of the labels, which must have the same template
MAX_SAMPLED_LABELS = 100


def normalize_name(name: str) -> str:
    """Return the lowercase words of `name`: "patient id" for PatientID and for patient_id."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return re.sub(r"[\s_.:()-]+", " ", words).strip()


def is_label_name(name: str) -> bool:
    """Test whether `name` is typical of the header cell above row names."""
    words = normalize_name(name)
    patterns = IDENTIFIER_PATTERN, ENTITY_PATTERN, INDEX_PATTERN
    return any(pattern.fullmatch(words) for pattern in patterns)


def find_template(labels: list[str]) -> str | None:
    """Return the form of most labels if they are numbered, such as "s0" for s1, s2 and s10."""
    labels = labels[:: max(len(labels) // MAX_SAMPLED_LABELS, 1)]
    for template, count in Counter(map(get_template, labels)).most_common(1):
        if "0" in template and count >= MIN_TEMPLATE_FRACTION * len(labels):
            return template
    return None


def get_template(label: str) -> str:
    """Return `label` with each run of digits replaced by 0."""
    return re.sub(r"\d+", "0", label)
