import pytest

from oncomart.operations import upgrade
from oncomart.workspace import Workspace


@pytest.mark.parametrize(
    "text",
    [
        "# Süd: format_version: 1\nformat_version:   {}  # note\nkeep_releases: 11\n",
        "{{keep_releases: 11, format_version: {}}}",
    ],
)
def test_only_the_version_changes_in_the_settings(tmp_path, text):
    path = tmp_path / "oncomart.yml"
    path.write_text(text.format(1), encoding="utf-8-sig")
    assert upgrade.open_upgraded(tmp_path).settings.format_version == 2
    assert path.read_text(encoding="utf-8") == text.format(2)


def test_an_upgrade_that_was_cut_short_is_finished_once(tmp_path, monkeypatch, capsys):
    (tmp_path / "oncomart.yml").write_bytes(b"format_version: 1\n")
    calls = []

    def step(workspace):
        calls.append(workspace.root)
        if len(calls) == 1:
            raise KeyboardInterrupt
        yield "Ids are spelt anew."

    monkeypatch.setattr(upgrade, "_steps", lambda: [step])
    with pytest.raises(KeyboardInterrupt):
        upgrade.open_upgraded(tmp_path)
    assert Workspace.open(tmp_path).settings.format_version == 2  # the old program is shut out
    upgrade.open_upgraded(tmp_path)
    upgrade.open_upgraded(tmp_path)
    assert len(calls) == 2
    assert "Ids are spelt anew." in capsys.readouterr().err
