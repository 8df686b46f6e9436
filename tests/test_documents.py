import pytest

from oncomart.documents import MAX_BYTES, load_document, read_yaml
from oncomart.errors import InputError
from oncomart.workspace import Settings

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: [\n", "line 3, column 1: not valid YAML"),
        ("a: 1\nb:\n  c: 1\n  c: 2\n", "line 4: `c` is given twice"),
        ("[" * 40 + "]" * 40, "levels of nesting"),
        (BOMB, "200,000 values"),
        ("a: &a [*a]", "200,000 values"),
        ("#" * (MAX_BYTES + 1), "larger than the limit"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=["syntax", "repeat", "deep", "aliases", "cycle", "large", "code"],
)
def test_bad_yaml_is_refused_with_its_cause(tmp_path, text, cause):
    path = tmp_path / "mine.yml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"mine.yml.*{cause}"):
        read_yaml(path)


def test_a_bad_setting_names_its_line(tmp_path):
    path = tmp_path / "mine.yml"
    path.write_text("format_version: 1\nroles:\n  lead: []\n  clinican: []\n", encoding="utf-8-sig")
    with pytest.raises(InputError, match=r"line 4: roles\.clinican: no such setting"):
        load_document(path, Settings)
