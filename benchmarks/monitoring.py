"""False alarms and delays of monitoring, in a simulated department that sees ten men a night."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.harness import Measurement, Timing
from tests.monitoring.nightly import OUTCOME_DAYS, Department, years

NIGHTS, A_NIGHT = 3 * 365, 10
QUIET_RUNS, SHIFTED_RUNS, LONGEST_WAIT = 2, 5, 180
NIGHTS_BEFORE_SHIFT = 45
SHIFTS = {
    "PSA up by half": ({"psa_times": 1.5}, "psa_ng_ml"),
    "Risk overstated by half": ({"risk_times": 1 / 1.5}, "observed_over_expected"),
}


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    def department(name: str, number: int, full_exports: bool = False) -> partial[Department]:
        options = {"full_exports": full_exports, "maturity_days": OUTCOME_DAYS}
        return partial(Department, scratch / f"{name}{number}", seed=seed + number, **options)

    nights, started = round(NIGHTS * scale), time.perf_counter()
    unshifted = [department("full", 0, True), *(department("quiet", n) for n in range(QUIET_RUNS))]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        alerts = pool.map(partial(_alerts, nights), unshifted)
        waits = {
            name: pool.map(
                partial(_delay, *shift), [department(name, n) for n in range(SHIFTED_RUNS)]
            )
            for name, shift in SHIFTS.items()
        }
    full, *quiet = alerts
    if full != quiet[0]:
        raise RuntimeError("Full exports raised other alerts than increments did")
    alarms, span = sum(map(_episodes, quiet)), nights * QUIET_RUNS / 365
    remarks = [f"{alarms} false alarms in {span:.1f} years, and the same from full exports"]
    remarks += [f"{name}: noticed after {sorted(delays)} nights" for name, delays in waits.items()]
    timing = Timing(time.perf_counter() - started)
    return [Measurement("The simulated department", timing, remark=". ".join(remarks))]


def _alerts(nights: int, opened: partial[Department]) -> list[set]:
    return list(years(opened(), nights, A_NIGHT))


def _episodes(nights: list[set]) -> int:
    """Each time that a finding appears after a night without it."""
    findings = [{alert[:2] for alert in night} for night in nights]
    return sum(len(now - before) for before, now in zip([set(), *findings], findings, strict=False))


def _delay(shift: dict[str, float], alert: str, opened: partial[Department]) -> float:
    department = opened()
    for _ in range(NIGHTS_BEFORE_SHIFT):
        department.usual_night(A_NIGHT)
    for night in range(1, LONGEST_WAIT + 1):
        if any(name == alert for _, name, _ in department.usual_night(A_NIGHT, **shift)):
            return night
    return float("inf")
