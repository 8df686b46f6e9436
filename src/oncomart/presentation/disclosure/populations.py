"""The sets of patients whose sizes are shown: each model's, each class, and the subgroups."""

from collections import defaultdict
from collections.abc import Collection

from oncomart.presentation.disclosure.cohort_tables import ShownCohort
from oncomart.presentation.disclosure.small_cells import Ledger, size_of
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON

Size = tuple[int, int]


class Populations:
    """Apart from the cuts of each ranking, which take far longer and which a verdict needs none of.

    `of_model` has the one subgroup, and its size, for which a model's counts may be given.
    """

    def __init__(self, cohort: ShownCohort) -> None:
        self.cohort, self.exact, self.policy = cohort, cohort.exact, cohort.policy
        self._ledger, self._admitted = Ledger(self.policy, cohort.size), {cohort.size}
        self.first = self.exact.headline
        self.sizes = self._sizes(self.first)
        self.reference = self.sizes.get(ALL)
        self.groups: list[str] = []
        if self.reference and self.admit(self.reference):
            self.groups = self._shown_groups(self.reference)
        self.of_model: dict[str, tuple[str, Size]] = {}
        self.of_class: dict[str, dict[str, Size]] = defaultdict(dict)
        on_everyone = {self.first, CLINICAL_RULE, *self.exact.rows("point_risks").distinct("model")}
        for model in dict.fromkeys([self.first, CLINICAL_RULE, *self.exact.models]):
            if model not in cohort.bare_models:
                self._add_model(model, whole_cohort=model in on_everyone)
        self.counted = frozenset(self._admitted)  # whichever the cuts admit later

    def admit(self, size: Size) -> bool:
        if self._ledger.admit(size):
            self._admitted.add(size)
        return size in self._admitted

    def _add_model(self, model: str, *, whole_cohort: bool) -> None:
        sizes = self._sizes(model)
        is_compared = not whole_cohort and COMMON in sizes and self.admit(sizes[COMMON])
        subgroup = COMMON if is_compared else ALL
        if subgroup not in sizes or not self.admit(sizes[subgroup]):
            return
        self.of_model[model] = subgroup, sizes[subgroup]
        if model == CLINICAL_RULE:
            return
        view = {"evaluation": self.exact.evaluation(model), "subgroup": ALL}
        rows = self.exact.rows("metrics", model=model, metric="auc", **view)
        classes = {row["outcome_class"]: size_of(row) for row in rows}
        if not self.policy.is_small(list(classes.values())):  # or the others would give it back
            classes.pop(self.exact.outcome_class, None)
            self.of_class[model] = {
                name: size for name, size in classes.items() if self.admit(size)
            }

    def _sizes(self, model: str) -> dict[str, Size]:
        if model == CLINICAL_RULE:
            rows = self.exact.validated("cutoffs", CLINICAL_RULE)
        else:
            rows = self.exact.validated("metrics", model, metric="auc")
        return {row["subgroup"]: size_of(row) for row in rows}

    def _shown_groups(self, whole: Size) -> list[str]:
        metrics = self.exact.validated("metrics", self.first, metric="auc")
        lone = {row["subgroup"] for row in metrics if self.policy.is_lone(row)}
        shown = []
        for variable, names in families(self.sizes).items():
            secret = lone.copy()
            if variable in self.cohort.partly_hidden:
                levels = self.cohort.shown_levels(variable)
                secret |= {name for name in names if name.partition("=")[2] not in levels}
            sizes = {name: self.sizes[name] for name in names}
            shown += self.policy.shown(sizes, whole, secret=secret)
        return [name for name in shown if name != COMMON or self.admit(self.sizes[name])]


def families(subgroups: Collection[str]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for name in subgroups:
        if name != ALL:
            families[name.partition("=")[0]].append(name)
    return families
