"""An outcome that is yes or no."""

from typing import TYPE_CHECKING

from oncomart.studies.outcomes.kind import INVALID_OUTCOME, OutcomeKind, position_among

if TYPE_CHECKING:
    from oncomart.studies.cohort.study_records import Records


class YesOrNo(OutcomeKind):
    def state(self, records: "Records") -> str:
        return position_among(records, self.setting.column)

    def faults(self, records: "Records") -> dict[str, str]:
        if records.type_of(column := self.setting.column) == "BOOLEAN":
            return {}
        fault = f"{column} is none of 0, 1, true, false. List its values as classes"
        return {fault: f"{self.state(records)} = {INVALID_OUTCOME}"}


KIND = YesOrNo
