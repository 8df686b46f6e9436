import socket

import pytest

from oncomart.errors import InputError
from oncomart.presentation.serving import access, serve
from oncomart.workspace import Roles, Settings, Workspace

ROLES = Roles(lead=("Lead@example.org", "managers"), clinician=("urology",))


@pytest.mark.parametrize(
    ("claims", "role"),
    [
        ({"email": "lead@EXAMPLE.org"}, "lead"),
        ({"email": "lead@example.org", "email_verified": False}, None),
        ({"email": "lead@example.org", "groups": ["urology"]}, "clinician"),
        ({"groups": "managers"}, "lead"),
        ({"groups": "neurology"}, None),
        ({"groups": ["lead@example.org"]}, None),
        ({"email": "urology"}, None),
        ({}, None),
    ],
)
def test_a_role_needs_a_named_address_or_group(claims, role):
    reader = access.signed_in_reader({"sub": "1", **claims}, ROLES)
    assert (reader and reader.role) == role


@pytest.mark.parametrize(
    ("address", "headers", "admitted"),
    [
        ("127.0.0.1", {"Host": "localhost:8501"}, True),
        ("::1", {"Host": "[::1]:8501"}, True),
        (None, {"Host": "localhost"}, False),
        ("0.0.0.0", {"Host": "localhost"}, False),
        ("127.0.0.1", {"Host": "ward.example.org"}, False),
        ("127.0.0.1", {"Host": "localhost", "X-Forwarded-For": "192.0.2.1"}, False),
    ],
)
def test_without_sign_in_only_this_machine_is_served(address, headers, admitted):
    assert access.is_local(address, headers) == admitted


def test_another_address_is_refused_before_anything_listens(tmp_path, monkeypatch):
    monkeypatch.setattr(serve, "_require_free", lambda *_: pytest.fail("it went on to listen"))
    with pytest.raises(InputError, match="this machine only"):
        serve.serve(Workspace(tmp_path, Settings(format_version=1)), address="0.0.0.0")


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: Address already in use"):
            serve.serve(Workspace(tmp_path, Settings(format_version=1)), port)
