"""Which rows of a worklist a reader has asked for."""

from typing import NamedTuple

from oncomart.contracts.ids import bare_id
from oncomart.tables import literal

# Why a patient may need looking at. Several can hold at once.
REASONS = {
    "not-scored": ("Not scored", "probability is null"),
    "above": ("Above the threshold", "flagged"),
    "newly-above": ("Newly above the threshold", "newly_above"),
    "rule": ("Positive by today's rule", "rule_positive"),
    "below": ("Below the threshold", "model_status = 'promoted' and probability < threshold"),
    "imputed": ("Scored with a typical value", "imputed is not null"),
}
NO_SITE = " "  # no stored site is blank


class Sought(NamedTuple):
    """An empty part leaves all in."""

    text: str = ""
    site: str = ""
    reason: str = ""

    @property
    def where(self) -> str:
        conditions = ["true"]
        if self.text:
            part = f"lower({literal(bare_id(self.text))})"
            within = (f"contains(lower({name}), {part})" for name in ("patient_id", "record_id"))
            conditions.append(f"({' or '.join(within)})")
        if self.site:
            conditions.append(
                "site is null" if self.site == NO_SITE else f"site = {literal(self.site)}"
            )
        if self.reason:
            conditions.append(REASONS[self.reason][1])
        return " and ".join(conditions)
