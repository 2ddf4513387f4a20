"""Every flag of every command reaches the function that does the work."""

import argparse
import importlib
import json

import pytest

from durak_agents.cli import COMMANDS
from tests.helpers import DATA

# By default a command calls the function of its own name, and each of its arguments is `lowest`.
FUNCTIONS = {
    "engine": "durak_agents.arena.engine.engine",
    "export": "durak_agents.analysis.exports.export",
    "play": "durak_agents.table.terminal.play",
    "replay": "durak_env.Record.save_gif",
    "serve": "durak_agents.table.serve.serve",
}
ARGUMENTS = {
    "hint": [DATA / "position-v1.toml"],
    "league": ["lowest", "--out", "first"],
    "match": ["lowest", "lowest", "--out", "first"],
    "puzzles": ["lowest"],
    "replay": ["games.jsonl", "--gif", "first.gif"],
    "solve": [DATA / "position-v1.toml"],
    "train": ["--resume"],
}
VALUES = {"preset": "classic", "throw_in": "neighbours", "deck_size": 24, "game": 2, "players": 3}
NOT_PASSED_ON = {"help", "json", "outcomes"}
NOT_PASSED_ON |= {("hint", "seat"), ("play", "record"), ("puzzles", "out"), ("train", "resume")}


class Called(BaseException):
    """Not an Exception, which the command would catch."""


@pytest.mark.parametrize("command", COMMANDS)
def test_each_flag_changes_the_call(durak, here, monkeypatch, command):
    def spy(*arguments, **keywords):
        raise Called(arguments, keywords)

    def call(*words):
        with pytest.raises(Called) as caught:
            pytest.fail(durak(command, *usual, *words)[2])
        return repr(caught.value.args)

    monkeypatch.setattr(FUNCTIONS.get(command, f"durak_agents.{command}"), spy)
    records = (json.loads((DATA / f"record-v{n}.json").read_text()) for n in (1, 2))
    (here / "games.jsonl").write_text("\n".join(map(json.dumps, records)))
    importlib.import_module(f"durak_agents.cli.{command}").configure(
        parser := argparse.ArgumentParser()
    )
    needed = [each for each in parser._get_positional_actions() if each.nargs not in ("?", "*")]
    usual = ARGUMENTS.get(command, ["lowest"] * len(needed))
    plain = call()
    for flag in parser._get_optional_actions():
        if {flag.dest, (command, flag.dest)} & NOT_PASSED_ON:
            continue
        if flag.nargs == 0:  # a switch, one of whose forms may be the default
            assert {call(name) for name in flag.option_strings} - {plain}, flag.dest
        else:
            assert call(flag.option_strings[0], VALUES.get(flag.dest, 5)) != plain, flag.dest


def test_numbers_reach_a_response_that_does_not_train(durak):
    table = "--deck-size", 8, "--hand-size", 1, "--json"
    status, out, _ = durak("exploit", "lowest", "--local", "--seed", 3, "--deals", 1, *table)
    assert (status, json.loads(out)["seed"]) == (0, 3)
    assert durak("exploit", "lowest", "--exact", "--minutes", 5, *table)[0] == 0
