"""A download is judged when it is fetched, whatever was true when it was offered."""

import time

import pytest
from starlette.requests import Request

from oncomart.errors import InputError
from oncomart.presentation.serving.access import Reader, read_provider
from oncomart.presentation.serving.door import BrowserSession, Door
from oncomart.presentation.serving.downloads import OFFERS, Offer, fetch_offer
from oncomart.release.reader import current_release_id

HOUR = 3600


@pytest.mark.parametrize(
    ("email", "hours", "same_release", "status"),
    [
        ("doctor@example.org", 11, True, 200),
        ("doctor@example.org", 13, True, 403),
        ("doctor@example.org", 0, False, 410),
        ("colleague@example.org", 0, True, 403),
        ("lead@example.org", 0, True, 403),
    ],
)
def test_a_file_is_made_only_for_the_reader_it_was_offered_to(
    biopsy_workspace, copy_workspace, email, hours, same_release, status
):
    workspace, made = copy_workspace(biopsy_workspace), []
    with (workspace.root / "oncomart.yml").open("a", encoding="utf-8") as settings:
        settings.write(
            "roles: {clinician: [doctor@example.org, colleague@example.org], "
            "lead: [lead@example.org]}"
        )
    door = Door(workspace.root, {"client_id": "dashboard"})
    key = door.begin(BrowserSession({"email": email, "iat": time.time() - hours * HOUR}))
    release = current_release_id(workspace) if same_release else "an earlier one"
    reader = Reader("doctor@example.org", "clinician")
    offer = OFFERS["ticket"] = Offer(reader, release, "a.csv", lambda: made.append(1) or "rows")
    headers = [(b"cookie", f"{door.cookie}={key}".encode())]
    request = Request({"type": "http", "headers": headers, "path_params": {"ticket": "ticket"}})
    response = fetch_offer(door, request)
    assert (response.status_code, bool(made)) == (status, status == 200)
    del offer
    assert "ticket" not in OFFERS


def test_an_unfinished_auth_section_is_named_and_not_taken_for_none(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text('[auth]\nclient_id = "a"', "utf-8")
    with pytest.raises(InputError, match=r"secrets.toml: \[auth\] needs redirect_uri"):
        read_provider(tmp_path)
