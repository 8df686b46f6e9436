"""One model's results in the current release, as people outside the hospital may see them."""

from oncomart.errors import InputError
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation.disclosure.small_cells import Policy, size_of
from oncomart.presentation.disclosure.study_tables import LICENSED_LIMIT
from oncomart.presentation.reading import protected, stored_findings
from oncomart.presentation.rows import Row
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import open_release
from oncomart.stats.pooling import SCALES
from oncomart.workspace import Workspace

_FIGURES = (*SCALES, "brier")


class Outgoing:
    def __init__(self, workspace: Workspace, study: str, model: str | None) -> None:
        """A fitted model is the live version's, as in `predict`. An equation is the same in every
        version, so the latest speaks for it."""
        self.snapshot = snapshot = Snapshot(open_release(workspace))
        known = snapshot.rows("results.studies").distinct("study")
        if study not in known:
            raise InputError(f"No study is named {study}. Choose from: {', '.join(known)}.")
        live, latest = (stored_findings(snapshot, s, study) for s in ("live_results", "results"))
        if not (model := model or live.headline):
            raise InputError(f"Study {study} has no model. {live.study['reason']}")
        is_equation = latest.models.get(model, {}).get("kind") == "published"
        exact = live if model in live.models and not is_equation else latest
        if model not in exact.models:
            why = [row["message"] for row in latest.rows("notes", model=model)]
            listed = f"Study {study} has no model {model}. It has: {', '.join(latest.models)}."
            raise InputError(" ".join(why) or listed)
        # A workspace may relax the limit for its own leads, but not for strangers.
        limit = max(workspace.settings.small_cell_limit, LICENSED_LIMIT)
        self.exact, self.shown = exact, protected(snapshot, exact, limit)
        self.model, self.row, self.name = model, exact.models[model], f"{study}/{model}"
        if not self.figures:
            raise InputError(f"{self.name} was validated on too few patients to be shared.")

    @property
    def figures(self) -> dict[str, Row]:
        rows = {name: self.shown.metric(self.model, name) for name in _FIGURES}
        wanted = ("value", "ci_low", "ci_high")
        return {n: {k: r[k] for k in wanted} for n, r in rows.items() if r.get("value") is not None}

    @property
    def size(self) -> Row:
        """Null where it would differ by a few patients from what the report gives."""
        row = self.shown.metric(self.model, "auc")
        reported = stored_findings(self.snapshot, "live_results", self.exact.name).study
        gaps = [a - b for a, b in zip(size_of(self.exact.study), size_of(reported), strict=True)]
        is_told = not Policy(self.shown.limit).is_small(gaps)
        return {name: row.get(name) if is_told else None for name in ("n", "events")}

    def stored(self) -> StoredModel:
        if not self.row["onnx_path"]:
            raise InputError(f"{self.name} gives no probabilities. {self.row['blocked_reason']}")
        return StoredModel.load(self.snapshot.release.workspace.root / self.row["onnx_path"])
