import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from durak_env.util.files import decode, parse, read_toml

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["", "#", "a=1", 'a="Ж"', '# Козырь\nhand = "7♠ В♥ Д♣"'])
def test_tiny_and_cyrillic_files_read_in_every_encoding(tmp_path, encoding, text):
    (tmp_path / "a.toml").write_bytes(text.encode(encoding))
    assert read_toml(tmp_path / "a.toml") == tomllib.loads(text)
    assert decode(text.encode(encoding)) == text


def test_a_legacy_encoding_is_refused_and_not_guessed():
    with pytest.raises(ValueError, match="save it as UTF-8"):
        decode('a = "Козырь"'.encode("cp1251"))


@pytest.mark.parametrize(
    "text",
    [
        "a = [“7D”, „8D“]",
        "a\u00a0= [«7D», ‘8D’] # it’s “mine",
        'a = ["7D”, "8D”]',
        "a = [“7D\", '8D’]",
    ],
)
def test_curly_quotes_read_as_straight_ones(text):
    assert parse(text, tomllib.loads) == {"a": ["7D", "8D"]}


@given(st.lists(st.text("Иван «»“”’'\"#\\,\n\u00a0")))
def test_quotes_inside_a_string_stay_as_they_are(names):
    text = json.dumps(names, ensure_ascii=False)
    assert parse(text, json.loads) == names
    assert parse(f"a = {text}\nb = '«x»'\nc = 1", tomllib.loads) == {"a": names, "b": "«x»", "c": 1}
