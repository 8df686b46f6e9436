"""Which generator draws each source, and the start of its endless cohort."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from oncomart.errors import InputError
from oncomart.synth import adults, biopsies, colorectal, discharges, hospital, markers, tumours
from oncomart.synth.block import RowBlock, SyntheticCohort, Tables


@dataclass(frozen=True)
class Generator:
    """`sources` starts with the one that has a row for each draw; any other also has its first
    column."""

    draw: Callable[[RowBlock], Tables]
    sources: tuple[str, ...]
    usual_size: int


GENERATORS = (
    Generator(biopsies.draw, ("prostate_biopsies",), 2_000),
    Generator(colorectal.draw, ("colonoscopies", "polyps"), 4_000),
    Generator(markers.draw, ("marker_subjects", "marker_results"), 34_000),
    Generator(discharges.draw, ("discharges",), 30_000),
    Generator(tumours.draw, ("registry_cases",), 8_000),
    Generator(adults.draw, ("survey_adults",), 6_000),
    Generator(hospital.draw, hospital.SOURCES, 800),
)


def generator_of(source: str) -> Generator:
    for generator in GENERATORS:
        if source in generator.sources:
            return generator
    known = ", ".join(source for generator in GENERATORS for source in generator.sources)
    raise InputError(f"There is no synthetic data for {source}. Choose from: {known}.")


def first_records(
    source: str, cohort: SyntheticCohort, size: int | None = None
) -> Iterator[Tables]:
    """The first `size` draws of the source's cohort, with every row that belongs to them."""
    generator = generator_of(source)
    parent = generator.sources[0]
    left = size or generator.usual_size
    for block in cohort.blocks(parent):
        tables = generator.draw(block)
        if left < block.size:
            tables[parent] = tables[parent].head(left)
            key = tables[parent].columns[0]
            for child in tables.keys() - {parent}:
                tables[child] = tables[child].join(
                    tables[parent], on=key, how="semi", maintain_order="left"
                )
        yield tables
        left -= block.size
        if left <= 0:
            return


def first_rows(source: str, cohort: SyntheticCohort, rows: int | None) -> Iterator[pl.DataFrame]:
    """Exactly `rows` rows of a source, or else those of a cohort of the usual size."""
    if rows is None:
        yield from (tables[source] for tables in first_records(source, cohort))
        return
    generator = generator_of(source)
    for block in cohort.blocks(generator.sources[0]):
        frame = generator.draw(block)[source].head(rows)
        yield frame
        rows -= frame.height
        if not rows:
            return
