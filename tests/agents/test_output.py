"""Whatever a name holds and wherever a folder lies, results can be shown and written."""

import errno
import json
import warnings

import numpy as np
import pytest

import durak_agents
from durak_agents.arena.plots import Curve, plot_curves
from durak_agents.util.folders import locked
from durak_agents.util.progress import Bar
from durak_agents.util.reports import write_csv, write_json
from durak_env import Game, Record
from durak_env.util.text import printable

HOSTILE = "Иван\x1b[2J\x9b\r\u202e\udcff"  # the last is a byte of a path that is not UTF-8
SPELT_OUT = r"Иван\x1b[2J\x9b\r\u202e\udcff"


def test_only_what_a_terminal_would_obey_is_spelt_out():
    assert printable(f"{HOSTILE}\n\t7♠\u00a0") == f"{SPELT_OUT}\n\t7♠\u00a0"


@pytest.mark.filterwarnings("always")
@pytest.mark.parametrize("error", [None, ValueError, KeyboardInterrupt, RuntimeError])
def test_a_command_passes_no_escape_code_on(durak, monkeypatch, error):
    def style(*_, **__):
        warnings.warn(HOSTILE, stacklevel=1)
        if error:
            raise error(HOSTILE)
        return HOSTILE

    monkeypatch.setattr(durak_agents, "style", style)
    shown = "".join(durak("style", "lowest")[1:])
    assert shown.count(SPELT_OUT) == 2
    assert shown == printable(shown)


def test_a_progress_line_shows_a_name_as_text(capsys):
    Bar("title").say(f"{HOSTILE} [bold] :smile:")
    assert capsys.readouterr().err == f"{SPELT_OUT} [bold] :smile:\n"


def test_a_name_that_is_not_utf8_is_written(tmp_path):
    write_csv(tmp_path / "a.csv", [["bot\udcff", 1]])
    assert (tmp_path / "a.csv").read_bytes() == b"bot\\udcff,1\r\n"
    write_csv(tmp_path / "a.csv", [["бот"]])
    assert (tmp_path / "a.csv").read_bytes() == "бот\r\n".encode("utf-8-sig")
    write_json(tmp_path / "a.json", HOSTILE)
    assert json.loads((tmp_path / "a.json").read_text("utf-8")) == HOSTILE
    Record.from_play(Game(), [], [HOSTILE, "b"]).save(tmp_path / "b.json")
    assert Record.load(tmp_path / "b.json").players == (HOSTILE, "b")


def test_a_name_that_is_not_utf8_is_plotted():
    curve = np.arange(2), np.arange(2), None
    figure = plot_curves(
        dict.fromkeys((HOSTILE, "other"), Curve(*curve)), f"durak_rate/{HOSTILE}", HOSTILE
    )
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert figure.axes[0].get_title() == SPELT_OUT


def test_a_folder_has_one_writer_at_a_time(tmp_path):
    with locked(tmp_path), pytest.raises(ValueError, match="another process"), locked(tmp_path):
        pass


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, 524])
def test_a_mount_without_locks_is_written_to(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    (tmp_path / ".lock").touch()  # as a killed job leaves it
    with pytest.warns(UserWarning, match="without locks"), locked(tmp_path) as folder:
        assert folder == tmp_path
