"""An outcome that is yes or no."""

from oncomart.studies.outcomes.kind import INVALID_OUTCOME, OutcomeKind, position_among
from oncomart.studies.table_columns import TableColumns


class YesOrNo(OutcomeKind):
    def state(self, records: TableColumns) -> str:
        return position_among(records, self.setting.column)

    def faults(self, records: TableColumns) -> dict[str, str]:
        if records.type_of(column := self.setting.column) == "BOOLEAN":
            return {}
        fault = f"{column} is none of 0, 1, true, false. List its values as classes"
        return {fault: f"{self.state(records)} = {INVALID_OUTCOME}"}


KIND = YesOrNo
