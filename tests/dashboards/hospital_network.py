"""A hospital's front door on loopback: Glewlwyd as the OpenID Connect provider, and nginx, which
serves it and the dashboard over HTTPS. nginx takes its settings from the manual."""

import re
import secrets
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from benchmarks.driving import dashboard, free_port, serving
from tests.pages import ROOT

PROGRAMS = {
    name: shutil.which(name) or shutil.which(name, path="/usr/sbin")
    for name in ("glewlwyd", "nginx", "openssl")
}
PASSWORD, CLIENT = "only for tests", "oncomart"
GROUPS = {"doctor": ["urology", "staff"], "locum": ["staff"], "lead": ["staff"]}
_SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
_MODULES = "/usr/lib/glewlwyd"


@dataclass
class Network:
    url: str
    provider: str


@contextmanager
def behind_sign_in(root, folder):
    """Serves the workspace in `root`. Each of `GROUPS` can sign in as NAME@example.org."""
    app, login, outer_app, outer_login = (free_port() for _ in range(4))
    network = Network(f"https://127.0.0.1:{outer_app}", f"https://127.0.0.1:{outer_login}")
    secret = secrets.token_hex()
    _make_keys(folder)
    (root / ".streamlit").mkdir(exist_ok=True)
    (root / ".streamlit" / "secrets.toml").write_text(
        f"""[auth]
        redirect_uri = "{network.url}/oauth2callback"
        client_id = "{CLIENT}"
        client_secret = "{secret}"
        server_metadata_url = "{network.provider}/api/oidc/.well-known/openid-configuration"
        """,
        encoding="utf-8",
    )
    with ExitStack() as running:
        running.enter_context(_glewlwyd(folder, login, network))
        _register(folder, login, network, secret)
        running.enter_context(_nginx(folder, {outer_app: app, outer_login: login}))
        trust = {"SSL_CERT_FILE": str(folder / "cert.pem")}
        running.enter_context(dashboard(root, app, folder / "dashboard.log", trust))
        yield network


def _make_keys(folder):
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1",
        "pkey -in key.pem -pubout -out public.pem",
    ):
        subprocess.run(
            [PROGRAMS["openssl"], *command.split()], cwd=folder, check=True, capture_output=True
        )


def _glewlwyd(folder, port, network):
    with closing(sqlite3.connect(folder / "users.db")) as users:
        users.executescript("pragma synchronous = off;" + _SCHEMA.read_text(encoding="utf-8"))
    (folder / "glewlwyd.conf").write_text(
        f"""port={port}
        bind_address="127.0.0.1"
        external_url="{network.provider}"
        login_url="login.html"
        api_prefix="api"
        static_files_path="{folder}/pages/"
        static_files_mime_types=({{extension=".html"; mime_type="text/html"; compress=0;}})
        log_mode="console"
        log_level="WARNING"
        cookie_secure=0
        admin_scope="g_admin"
        profile_scope="g_profile"
        user_module_path="{_MODULES}/user"
        user_middleware_module_path="{folder}/none"
        client_module_path="{_MODULES}/client"
        user_auth_scheme_module_path="{folder}/none"
        plugin_module_path="{_MODULES}/plugin"
        hash_algorithm="SHA512"
        database={{type="sqlite3"; path="{folder}/users.db";}};
        """,
        encoding="utf-8",
    )
    (folder / "none").mkdir()
    (folder / "pages").mkdir()
    (folder / "pages" / "login.html").write_text("The form would be here.", encoding="utf-8")
    command = [PROGRAMS["glewlwyd"], "--config-file", folder / "glewlwyd.conf"]
    return serving(command, port, folder / "glewlwyd.log")


def _register(folder, port, network, secret):
    """As an administrator would, starting from the account that a new database has."""
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}/api", timeout=60) as admin:

        def send(path, method="POST", **content):
            answer = admin.request(method, path, json=content)
            assert answer.is_success, (path, answer.text)

        send("/auth/", username="admin", password="password")
        users = admin.get("/mod/user/database").json()
        users["parameters"]["data-format"]["groups"] = {
            "multiple": True,
            "read": True,
            "write": True,
        }
        send("/mod/user/database", "PUT", **users)
        send("/mod/user/database/reset", "PUT")
        groups = {"name": "groups", "user-property": "groups", "type": "string", "mandatory": True}
        settings = {
            "iss": f"{network.provider}/api/oidc",
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": (folder / "key.pem").read_text(encoding="ascii"),
            "cert": (folder / "public.pem").read_text(encoding="ascii"),
            "auth-type-code-enabled": True,
            "pkce-allowed": True,
            "pkce-required": True,
            "jwks-show": True,
            "email-claim": "mandatory",
            "claims": [groups],
            "session-management-allowed": True,
            "session-cookie-name": "provider_session",
            "session-cookie-expiration": 3600,
        }
        send("/mod/plugin/", module="oidc", name="oidc", display_name="", parameters=settings)
        send(
            "/client/",
            client_id=CLIENT,
            confidential=True,
            client_secret=secret,
            redirect_uri=[f"{network.url}/oauth2callback"],
            authorization_type=["code"],
            token_endpoint_auth_method=["client_secret_basic"],
            scope=[],
        )
        for name, own in GROUPS.items():
            account = {"email": f"{name}@example.org", "groups": own, "scope": ["openid"]}
            send("/user/", username=name, password=PASSWORD, **account)


def _nginx(folder, ports):
    manual = (ROOT / "docs" / "access.md").read_text(encoding="utf-8")
    location = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    servers = "".join(
        f"server {{ listen 127.0.0.1:{outer} ssl; {location.replace('8501', str(inner))} }}"
        for outer, inner in ports.items()
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{
            access_log access.log; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            {"".join(f"{kind}_temp_path {kind};" for kind in kinds)} {servers}
        }}""",
        encoding="utf-8",
    )
    command = [PROGRAMS["nginx"], "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]
    return serving(command, next(iter(ports)), folder / "nginx.log")
