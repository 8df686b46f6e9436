"""A batch in a few numbers, gathered as it streams past, for the batch checks to judge."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import OWNER_COLUMNS, Column, Contract
from oncomart.contracts.ids import SYNTHETIC_PREFIX
from oncomart.intake.batch_log import Reason, Summary
from oncomart.intake.quality.row_checks import Judged
from oncomart.intake.read.stream import plain

_SAMPLE_ROWS = 20_000
_FEWEST_FOR_MEDIAN = 10
_FEWEST_FOR_OUTCOME = 30
_MOST_GROUPS = 20
CODE_SYSTEM = "code_system"
# V and E begin codes of both ICD versions, but only ICD-10 puts its dot after E and two digits.
_FOREIGN_CODES = {
    "icd9cm": r"^([A-DF-UW-Z][0-9]|E[0-9]{2}(\.|$)|[0-9]{6})",
    "icd10cm": r"^[0-9]{3}",
    "snomed": r"^([A-Z][0-9]|[0-9]{3,5}(\.|$))",
}


class Profile:
    def __init__(self, contract: Contract, columns: tuple[str, ...]) -> None:
        self._contract = contract
        self.loaded = self.filtered = self.quarantined = self.synthetic = self.repeated_keys = 0
        self.first_ids: list[str] = []
        self.missing = dict.fromkeys(columns, 0)
        self._counts: Counter[tuple] = Counter()
        self._first_lines: dict[tuple, int] = {}
        self._sampled = [
            column
            for column in map(contract.columns.__getitem__, columns)
            if not column.identifies
            and not column.derived_from
            and (column.is_number or column.data_type == "boolean" or column.outcome)
        ]
        self._codes = [name for name in columns if contract.columns[name].code]
        self._key_hashes: list[np.ndarray] = []
        self._sample: list[pa.Table] = []
        self._share = 1.0
        self._random = np.random.default_rng(0)

    def add(self, judged: Judged) -> None:
        self._add_keys(judged.loaded)
        self.loaded += len(judged.loaded)
        self.filtered += judged.filtered
        self.quarantined += len(judged.quarantined)
        for name in self.missing:
            self.missing[name] += judged.loaded[name].null_count
        if len(judged.reasons):
            kinds = judged.reasons.group_by(["column_name", "reason", "action"])
            for *kind, count, line in zip(
                *kinds.aggregate([("line", "count"), ("line", "min")]).to_pydict().values(),
                strict=True,
            ):
                self._counts[*kind] += count
                self._first_lines[*kind] = min(line, self._first_lines.get((*kind,), line))
        self._add_to_sample(judged.loaded)

    def reasons(self) -> tuple[Reason, ...]:
        return tuple(
            Reason(
                column_name=kind[0],
                reason=kind[1],
                action=kind[2],
                count=count,
                first_line=self._first_lines[kind],
            )
            for kind, count in sorted(self._counts.items(), key=lambda i: (-i[1], str(i[0])))
        )

    def summaries(self) -> tuple[Summary, ...]:
        if not self._sample:
            return ()
        sample = pa.concat_tables(self._sample)
        numbers = {
            column.name: _as_numbers(column, sample[column.name]) for column in self._sampled
        }
        groups = {"": np.ones(len(sample), bool)}
        if (by := self._contract.compare_by) in sample.column_names:
            labels = np.array(plain(sample[by]).fill_null("").to_pylist())
            groups = {str(label): labels == label for label in np.unique(labels)[:_MOST_GROUPS]}
        found: list[Summary] = []
        for column in self._sampled:
            if column.outcome:
                found += _outcome_summaries(column, numbers)
            elif column.is_number and (column.unit or column.typical):
                found += _medians(column, numbers[column.name], groups)
        return (*found, *self._foreign_codes(sample))

    def may_repeat_keys(self) -> bool:
        """False only if no two rows have one key, or no column says whose a record is."""
        hashes = np.concatenate([np.empty(0, np.uint64), *self._key_hashes])
        hashes.sort()
        return bool((hashes[1:] == hashes[:-1]).any())

    def _foreign_codes(self, sample: pa.Table) -> Iterator[Summary]:
        """For each code system, the share of its codes that can only be another's."""
        for system, foreign in _FOREIGN_CODES.items() if CODE_SYSTEM in sample.column_names else ():
            rows = sample.select(self._codes).filter(pc.equal(sample[CODE_SYSTEM], system))
            codes = pa.chunked_array(map(plain, rows.columns), pa.string()).drop_null()
            if len(codes):
                share = pc.mean(pc.match_substring_regex(codes, foreign, ignore_case=True)).as_py()
                column = self._contract.columns[CODE_SYSTEM]
                yield _summary("foreign_codes", column, system, share, 1 / len(codes))

    def _add_keys(self, rows: pa.Table) -> None:
        key = [name for name in self._contract.key if name in self.missing]
        ids = plain(rows[key[0]])
        self.synthetic += pc.starts_with(ids, SYNTHETIC_PREFIX).true_count
        if any(name in self.missing and name not in key for name in OWNER_COLUMNS):
            self._key_hashes.append(pl.DataFrame(_decoded(rows.select(key))).hash_rows().to_numpy())
        if not self.loaded:
            self.first_ids = ids[:_SAMPLE_ROWS].drop_null().to_pylist()
            self.repeated_keys = len(rows) - len(rows.select(key).group_by(key).aggregate([]))

    def _add_to_sample(self, rows: pa.Table) -> None:
        """Every row of the batch has the same chance, which halves whenever the sample is full."""
        names = {column.name for column in self._sampled}
        if self._codes and CODE_SYSTEM in self.missing:
            names.update(self._codes, [CODE_SYSTEM])
        if not names:
            return
        names.update({self._contract.compare_by} & self.missing.keys())  # type: ignore[arg-type]
        while sum(map(len, self._sample)) + self._share * len(rows) > _SAMPLE_ROWS:
            self._sample = [self._thinned(part, 0.5) for part in self._sample]
            self._share /= 2
        self._sample.append(self._thinned(rows.select(sorted(names)), self._share))

    def _thinned(self, rows: pa.Table, share: float) -> pa.Table:
        return _decoded(rows.take(np.flatnonzero(self._random.random(len(rows)) < share)))


def _decoded(rows: pa.Table) -> pa.Table:
    """Each chunk has its own dictionaries, so text is compared as text."""
    cells = [plain(c) if pa.types.is_dictionary(c.type) else c for c in rows.columns]
    return pa.table(cells, names=rows.column_names)


def _as_numbers(column: Column, cells: pa.ChunkedArray) -> np.ndarray:
    """Classes count in the order in which the contract lists them."""
    if column.data_type in ("varchar", "date"):
        cells = pc.index_in(plain(cells), pa.array(column.values or (), pa.string()))
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _medians(
    column: Column, values: np.ndarray, groups: dict[str, np.ndarray]
) -> Iterator[Summary]:
    for label, rows in groups.items():
        logs = np.log(values[rows & (values > 0)])
        # A median says little of a column that is often zero, as FIT is.
        if len(logs) >= max(_FEWEST_FOR_MEDIAN, 4 * np.sum(values[rows] <= 0)):
            error = math.sqrt(math.pi / 2) * logs.std(ddof=1) / math.sqrt(len(logs))
            yield _summary("log_median", column, label, np.median(logs), error)


def _outcome_summaries(outcome: Column, numbers: dict[str, np.ndarray]) -> Iterator[Summary]:
    results = numbers[outcome.name]
    known = ~np.isnan(results)
    if outcome.data_type == "boolean" and known.sum() >= _FEWEST_FOR_OUTCOME:
        yield _summary(
            "share_true", outcome, "", results[known].mean(), 0.5 / math.sqrt(known.sum())
        )
    for name, values in numbers.items():
        both = known & ~np.isnan(values)
        if name != outcome.name and both.sum() >= _FEWEST_FOR_OUTCOME:
            ranks = _midranks(results[both]), _midranks(values[both])
            if all(rank.std() for rank in ranks):
                spearman = np.corrcoef(*ranks)[0, 1]
                yield _summary(
                    "association", outcome, name, spearman, 1 / math.sqrt(both.sum() - 1)
                )


def _midranks(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def _summary(kind: str, column: Column, within: str, value: float, error: float) -> Summary:
    rounded = {"value": round(float(value), 3), "error": max(round(float(error), 4), 0.001)}
    return Summary.model_validate(
        {"kind": kind, "column": column.name, "within": within, **rounded}
    )
