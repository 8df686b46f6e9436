import pytest

from oncomart.errors import InputError, OncomartError
from oncomart.servers import shown
from tests.databases import PASSWORD_VARIABLE, execute


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:${NOT_SET}@127.0.0.1/x", "variable NOT_SET is not set"),
        ("postgresql://me:hunter@2@127.0.0.1/x", "write its @ as %40"),
        ("postgresql://me:hunter2@127.0.0.1:port/x", "not a URL"),
        ("db2://me:hunter2@127.0.0.1/x", "must start with one of"),
        ("mssql+nodriver://127.0.0.1/x?PWD=hunter2", r"oncomart\[sqlserver\]"),
    ],
)
def test_a_faulty_url_is_named_without_its_password(url, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        execute(url, "select 1")
    assert "hunter" not in str(refusal.value) + shown(url)


@pytest.mark.slow
@pytest.mark.parametrize("server", ["postgresql", "mariadb"])
def test_errors_give_their_cause_and_no_value_or_password(server, request, monkeypatch):
    url = request.getfixturevalue(server)
    execute(url, "create table people (id varchar(9) primary key, born date)")
    execute(url, "insert into people values ('MRN-4471', null)")
    with pytest.raises(OncomartError, match="nothing"):
        execute(url, "select nothing from people")
    for row in ("'MRN-4471', null", "'1', 'MRN-4471'"):
        with pytest.raises(OncomartError) as failure:
            execute(url, f"insert into people values ({row})")
        assert "4471" not in str(failure.value).replace(shown(url), "")
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    with pytest.raises(OncomartError, match=r"password") as failure:
        execute(url, "select 1")
    assert "hunter2" not in str(failure.value)
