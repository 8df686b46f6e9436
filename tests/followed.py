"""The made-up cohort of stats/answers/make_survival.R, and what R computes on it."""

import json
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).parent / "stats" / "answers"
ROWS = np.genfromtxt(ANSWERS / "followed.csv", delimiter=",", names=True)
R = json.loads((ANSWERS / "survival.json").read_text(encoding="utf-8"))
STATUS, PATIENT, HORIZON = ROWS["status"].astype(int), ROWS["patient"].astype(int), R["horizon"]
