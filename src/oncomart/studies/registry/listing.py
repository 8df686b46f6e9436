"""What `oncomart models` shows."""

from typing import Any

from oncomart.assets import equation_files
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import load_studies, load_study
from oncomart.workspace import Workspace


def summarise(workspace: Workspace, only: str | None) -> list[dict[str, Any]]:
    summary = []
    for study in [load_study(workspace, only).name] if only else load_studies(workspace):
        state = model_versions.read_state(workspace, study)
        name = state.untrained
        untrained = model_versions.read_version(workspace, study, name) if name else None
        summary.append(
            {
                "study": study,
                "live": state.live and state.live.model_dump(),
                "reason": untrained.reason if untrained else None,
                "versions": [
                    version.model_dump(exclude={"format_version", "definition", "data"})
                    for version in model_versions.versions(workspace, study)
                ],
            }
        )
    return summary


def describe_models(workspace: Workspace, summary: list[dict[str, Any]]) -> str:
    lines = []
    for study in summary:
        live = study["live"] or {}
        reason = study["reason"] or ("" if study["versions"] else "Not trained yet.")
        lines.append(f"{study['study']}{f': {reason}' if reason else ''}")
        for version in study["versions"]:
            synthetic = " SYNTHETIC" if version["synthetic"] else ""
            lines.append(
                "  {name}: {n:,}{} records, {events:,} events".format(synthetic, **version)
            )
            if version is not study["versions"][-1] and version["name"] != live.get("version"):
                continue
            for name, model in version["models"].items():
                is_live = (version["name"], name) == (live.get("version"), live.get("model"))
                marks = {
                    f"LIVE, {live.get('status')}": is_live,
                    "proposed": name == version["proposed"],
                    "failed a check": model["failed_checks"],
                    "cannot score": model["no_lookup"] or model["no_scoring"],
                }
                auc = "" if model["auc"] is None else f"validated AUC {model['auc']:.3f}"
                lines.append(
                    f"    {name:<50} {auc:<20} {'; '.join(m for m in marks if marks[m])}".rstrip()
                )
            lines += [f"    {text}" for text in (version["reason"], version["verdict"]) if text]
    lines.append(f"Published equations: {', '.join(equation_files(workspace.published))}")
    return "\n".join(lines)
