import contextlib
import errno
import json
import os
import time
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from durak_env.util.files import decode, parse, read_toml, user_path, writing
from durak_env.util.memory import check_fits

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


def test_a_tilde_is_the_home_folder(here, monkeypatch):
    (here / "home").mkdir()
    monkeypatch.setenv("HOME", str(here / "home"))
    with writing("~/a.toml") as file:
        file.write(b"a = 1")
    assert read_toml("~/a.toml") == read_toml("home/a.toml") == {"a": 1}
    assert user_path("~no-such-user.toml").name == "~no-such-user.toml"


@pytest.mark.parametrize("path", [r"runs\try1", r"C:\Users\Иван\new", r"\\server\runs", 'a"b'])
def test_a_windows_path_reads_as_typed_or_as_escaped(tmp_path, path):
    typed = path.replace('"', r"\"")
    lines = f'a = "{typed}" # "\\t', f"b = '{path}'", f"c = {json.dumps(path)}"
    (tmp_path / "a.toml").write_text("\n".join(lines), "utf-8")
    assert read_toml(tmp_path / "a.toml", holds_paths=True) == dict.fromkeys("abc", path)


def test_a_path_with_a_tab_is_blamed_on_a_backslash():
    with pytest.raises(ValueError, match="backslash"):
        user_path("runs\try1")


@pytest.mark.parametrize(("refusals", "kept"), [(3, "new"), (99, "old")])
def test_a_brief_lock_on_a_file_is_waited_out(tmp_path, monkeypatch, refusals, kept):
    replace, waits, path = os.replace, [], tmp_path / "a"

    def locked(*paths):
        if len(waits) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    path.write_text("old")
    monkeypatch.setattr(os, "replace", locked)
    monkeypatch.setattr(time, "sleep", waits.append)
    with contextlib.suppress(PermissionError), writing(path) as file:
        file.write(b"new")
    assert [each.read_text() for each in tmp_path.iterdir()] == [kept]


def test_what_cannot_fit_in_memory_is_refused_with_both_sizes():
    check_fits("a little", 10**6, "")
    with pytest.raises(ValueError, match=r"a lot needs about 1,000,000.0 GB .* has \d.*; ask less"):
        check_fits("a lot", 10**15, "ask less")


@pytest.mark.parametrize(
    "line", ["{}a = 1", "[{}a]", "[[{}a]]", "b = {{ {}a = 1 }}"], ids=lambda line: line.format("")
)
@pytest.mark.parametrize("part", ["a.", "a . ", '"x\\"y".', "'#'.", "“a”."])
def test_a_key_of_many_parts_is_refused_unparsed(tmp_path, line, part):
    (tmp_path / "a.toml").write_text(line.format(part * 20_000), "utf-8")
    with pytest.raises(ValueError, match=r"a\.toml: .* more than 32 parts"):
        read_toml(tmp_path / "a.toml")


def test_many_dots_outside_a_key_are_read():
    values = {"rates": [0.5] * 99, "files": ["../a.b.toml"] * 99}
    lines = [f"{key} = {json.dumps(value)} # {'.' * 99}" for key, value in values.items()]
    assert parse("\n".join(lines), tomllib.loads) == values


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that is always full")
def test_a_full_device_is_named():
    with pytest.raises(OSError, match=r"No space.*/dev/full"), writing("/dev/full") as file:
        file.write(b"a")


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "kept.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*kept\.json'"), writing(path) as file:
        file.write(b"new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
