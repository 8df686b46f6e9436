"""An outcome that is one of several listed classes, the reference first."""

import numpy as np

from oncomart.studies.outcomes.kind import INVALID_OUTCOME, ModelTarget, OutcomeKind, position_among
from oncomart.studies.table_columns import TableColumns


class ListedClasses(OutcomeKind):
    def state(self, records: TableColumns) -> str:
        return position_among(records, self.setting.column, self.states)

    def faults(self, records: TableColumns) -> dict[str, str]:
        listed = ", ".join(self.states)
        fault = f"{self.setting.column} is none of the study's classes, which are {listed}"
        return {fault: f"{self.state(records)} = {INVALID_OUTCOME}"}

    def target(self, *, binary: bool) -> ModelTarget:
        """A model of every class is judged on each, and on the positive ones together."""
        two = super().target(binary=True)
        if binary or len(self.states) == 2:
            return two
        views = dict(zip(self.states, np.eye(len(self.states)), strict=True))
        views[self.positive_name] = two.class_of.astype(float)
        return ModelTarget(self.states, np.arange(len(self.states)), views)


KIND = ListedClasses
