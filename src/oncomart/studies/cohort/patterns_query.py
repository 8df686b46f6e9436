"""The queries that reduce a study's rows to attrition counts and patterns inside the database."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from oncomart.errors import InputError
from oncomart.learn.recipe import Step
from oncomart.studies.cohort.exclusions import Purpose, Remaining
from oncomart.studies.cohort.study_records import Records, all_hold, first_unmet, hashed, holds
from oncomart.studies.pattern_cohort import MANY_HOSPITALS, PatientsARow
from oncomart.studies.study_file import BUCKETS
from oncomart.tables import identifier, literal

RULE, LATE, UNSEEN = "rule", "late", "unseen"
SITE, PERIOD, SEVERITY = "site", "period", "severity"

# Past this many repeating patients, they are grouped by hash so that patterns stay few.
_MOST_PATIENTS_KEPT_APART = 250_000
_PATIENT_GROUPS = 10 * BUCKETS
_ROWS_A_PATIENT_THAT_MATTER = 1.1
_EARLY_SHARE = 0.75


@dataclass(frozen=True)
class Patterns:
    """Has columns named `input.*`, `label.*` and `flag.*`, and outcome, bucket and count."""

    table: pa.Table
    repeats_matter: bool
    patients_kept_apart: bool
    temporal_from: date | None
    patients_a_row: PatientsARow | None


class _Stopped(NamedTuple):
    """The rows in one state that fail a step, or that pass them all."""

    step: int
    state: int
    is_unknown: bool  # the step's condition is neither true nor false
    n: int
    one_hospital: bool


class TrainingRows:
    """The rows that a study learns from: included, mature, and with a known outcome."""

    def __init__(self, records: Records, as_of: date, further: Sequence[Step] = ()) -> None:
        self.records, study = records, records.study
        self.steps = [*study.include, *further]
        self.maturity: Step | None = None
        if study.maturity_days and self._fetch(f"count({records.date})")[0][0]:
            # Recent cases are left out with their recent non-cases, or risk would be inflated.
            latest = as_of - timedelta(days=study.maturity_days)
            label = f"At least {study.maturity_days} days before {as_of}"
            where = f"coalesce({records.date} <= date '{latest}', true)"
            self.maturity = Step(label=label, where=where)
            self.steps.append(self.maturity)
        self.with_unknown = self.rows
        balance = self._balance_ungraded(study.outcome.graded_among)
        self.steps.append(Step(label="Outcome known", where=f"({records.outcome}) is not null"))
        self.steps += balance

    @property
    def rows(self) -> str:
        return f"{self.records.source} where {all_hold(self.steps)}"

    def _fetch(self, columns: str, ending: str = "") -> list[tuple[Any, ...]]:
        query = f"select {columns} from {self.rows} {ending}"
        return self.records.connection.execute(query).fetchall()

    def _balance_ungraded(self, among: str | None) -> list[Step]:
        """Leaving out ungraded cancers alone would lower every risk, so the same share of each
        site's other records goes too, picked by a hash."""
        records, study = self.records, self.records.study
        if not among:
            return []
        if records.type_of(among) != "BOOLEAN":
            raise InputError(f"{study.file}: graded_among: {among} is not a boolean column")
        site = f"coalesce({records.text(study.site)}, '')"
        graded = self._fetch(
            f"{site}, count({records.outcome}) / count(*)",
            f"and {identifier(among)} group by 1 order by 1",
        )
        shares = [f"when {literal(name)} then {share}" for name, share in graded if share < 1]
        if not shares:
            return []
        key = ", ".join([f"'{study.validation.seed}:grade'", *map(records.text, study.key)])
        draw = hashed(f"concat_ws(':', {key})") + " % 1000000 / 1000000"
        where = f"{identifier(among)} or {draw} < case {site} {' '.join(shares)} else 1 end"
        return [Step(label=f"Others reduced by the share of {among} that is ungraded", where=where)]

    def attrition(self) -> list[Remaining]:
        records, study = self.records, self.records.study
        hospital = records.text(study.hospital)
        unknown = [f"when not {holds(s.where)} then ({s.where}\n) is null" for s in self.steps]
        unmet = first_unmet(step.where for step in self.steps)
        rows = records.connection.execute(
            f"select coalesce({unmet}, {len(self.steps)}), "
            f"{records.outcome}, case {' '.join(unknown)} end, count(*), "
            f"min({hospital}) = max({hospital}) from {records.source} group by 1, 2, 3"
        ).fetchall()
        stopped = [_Stopped(*row) for row in rows]
        if any(row.step == len(self.steps) and row.state < 0 for row in stopped):
            faults = " ".join(records.outcome_faults(all_hold(self.steps)))
            raise InputError(f"{study.file}: outcome: {faults}")
        positive = [study.kind.classes.index(name) for name in study.positive_classes]
        found = []
        for step, label in enumerate(["All records", *(each.label for each in self.steps)], -1):
            left = [row for row in stopped if row.step > step]
            lost = [row for row in stopped if row.step == step]
            found.append(
                Remaining(
                    label,
                    n=sum(row.n for row in left),
                    known=sum(row.n for row in left if row.state is not None and row.state >= 0),
                    events=sum(row.n for row in left if row.state in positive),
                    one_hospital=any(row.one_hospital for row in lost),
                    purpose=self._purpose(step, lost),
                )
            )
        return found

    def _purpose(self, step: int, lost: list[_Stopped]) -> Purpose:
        study = self.records.study
        if not 0 <= step < len(study.include):
            return "ours"
        about_gaps = rf"\b(null|{'|'.join(map(re.escape, study.outcome.columns))})\b"
        mostly_unknown = sum(row.n if row.is_unknown else -row.n for row in lost) > 0
        asks = mostly_unknown or re.search(about_gaps, study.include[step].where, re.I)
        return "data" if asks else "population"

    def batches(self) -> dict[str, int]:
        if not self.records.has("source_batch_id"):
            return {}
        return dict(self._fetch("source_batch_id, count(*)", "group by 1 order by 1"))

    def patterns(
        self, numbers: Collection[str], texts: Collection[str], seen_by_champion: Path | None
    ) -> Patterns:
        records, study = self.records, self.records.study
        patients, rows_a_patient, temporal_from = self._spread()
        seeded = hashed(f"'{study.validation.seed}:' || {records.unit}")
        columns = {f"input.{name}": records.value(name, as_text=False) for name in numbers}
        columns |= {f"input.{name}": records.value(name, as_text=True) for name in texts}
        labels = {SITE: study.site, SEVERITY: study.severity}
        labels |= {f"subgroup.{name}": name for name in study.subgroups}
        columns |= {f"label.{name}": records.text(of) for name, of in labels.items() if of}
        for position, finding in enumerate(study.combinations):
            answer = f"case ({finding.where}\n) when true then 'yes' when false then 'no' end"
            columns[f"label.combination.{position}"] = answer
        conditions = {f"only.{name}": recipe.only for name, recipe in study.models.items()}
        conditions[RULE] = study.rule
        columns |= {f"flag.{k}": f"({step.where}\n)" for k, step in conditions.items() if step}
        if temporal_from:
            columns[f"label.{PERIOD}"] = f"cast(year({records.date}) as string)"
            columns[f"flag.{LATE}"] = f"{records.date} >= date '{temporal_from}'"
        if seen_by_champion:
            columns[f"flag.{UNSEEN}"] = f"not {records.is_among(seen_by_champion)}"
        matter = rows_a_patient > _ROWS_A_PATIENT_THAT_MATTER
        apart = rows_a_patient > 1 and patients <= _MOST_PATIENTS_KEPT_APART
        if apart or matter:
            columns["patient"] = seeded if apart else f"{seeded} % {_PATIENT_GROUPS}"
        columns |= {"outcome": records.outcome, "bucket": f"{seeded} % {BUCKETS}"}
        columns |= study.kind.follow_up(records)
        selected = [f"{sql} as {identifier(name)}" for name, sql in columns.items()]
        selected.append("count(*) as count")
        if study.hospital:
            code = f"cast(hash({identifier(study.hospital)}) >> 2 as bigint)"
            only = f"case when min({code}) = max({code}) then min({code}) else {MANY_HOSPITALS} end"
            selected.append(f"{only} as hospital")
        grouped = ", ".join(str(position + 1) for position in range(len(columns)))
        query = f"select {', '.join(selected)} from {self.rows} group by {grouped} order by all"
        table = records.connection.sql(query).to_arrow_table()
        too_many = rows_a_patient > 1 and not apart
        shares = self._patients_a_row(1 / rows_a_patient) if too_many else None
        return Patterns(table, matter, apart, temporal_from, shares)

    def _patients_a_row(self, overall: float) -> PatientsARow:
        records = self.records
        side = f"coalesce({records.is_positive}, false)"
        found = dict(
            self._fetch(f"{side}, count(distinct {records.unit}) / count(*)", "group by 1")
        )
        return PatientsARow(overall, found.get(True, 1.0), found.get(False, 1.0))

    def _spread(self) -> tuple[int, float, date | None]:
        """The number of patients, rows for each, and where the later period starts."""
        records, study = self.records, self.records.study
        if not (study.patient or study.date):
            return 0, 1.0, None
        patient = records.text(study.patient)
        # The latest rows may all fall short of a horizon, and could then judge nothing.
        day = f"case when ({records.outcome}) = 0 then {records.date} end"
        day = day if study.outcome.horizon else records.date
        rows, named, patients, late = records.connection.execute(
            f"select count(*), count({patient}), count(distinct {patient}), "
            f"quantile_disc({day}, {_EARLY_SHARE}) from {self.rows}"
        ).fetchall()[0]
        patients += rows - named
        return patients, rows / max(patients, 1), late and (study.validation.temporal_from or late)
