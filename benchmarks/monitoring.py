"""False alarms and delays of monitoring, in a simulated department that sees ten men a night."""

import statistics
import time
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
    def department(name: str, number: int, full_exports: bool = False) -> Department:
        folder = scratch / f"{name}{number}"
        return Department(
            folder, full_exports=full_exports, seed=seed + number, maturity_days=OUTCOME_DAYS
        )

    nights, started = round(NIGHTS * scale), time.perf_counter()
    quiet = [list(years(department("quiet", n), nights, A_NIGHT)) for n in range(QUIET_RUNS)]
    a_night = Timing((time.perf_counter() - started) / (nights * QUIET_RUNS))
    if list(years(department("full", 0, full_exports=True), nights, A_NIGHT)) != quiet[0]:
        raise RuntimeError("Full exports raised other alerts than increments did")
    alarms, span = sum(map(_episodes, quiet)), nights * QUIET_RUNS / 365
    remark = f"{alarms} false alarms in {span:.1f} years; the same alerts from full exports"
    found = [Measurement("A simulated night, with no shift", a_night, remark=remark)]
    for name, (shift, alert) in SHIFTS.items():
        started = time.perf_counter()
        delays = sorted(_delay(department(name, n), shift, alert) for n in range(SHIFTED_RUNS))
        remark = f"noticed after {statistics.median(delays)} nights (each run: {delays})"
        found.append(Measurement(name, Timing(time.perf_counter() - started), remark=remark))
    return found


def _episodes(nights: list[set]) -> int:
    """Each time that a finding appears after a night without it."""
    findings = [{alert[:2] for alert in night} for night in nights]
    return sum(len(now - before) for before, now in zip([set(), *findings], findings, strict=False))


def _delay(department: Department, shift: dict[str, float], alert: str) -> float:
    for _ in range(NIGHTS_BEFORE_SHIFT):
        department.usual_night(A_NIGHT)
    for night in range(1, LONGEST_WAIT + 1):
        if any(name == alert for _, name, _ in department.usual_night(A_NIGHT, **shift)):
            return night
    return float("inf")
