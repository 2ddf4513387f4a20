"""Options, presets, bots and refusals, in the words of a player."""

import dataclasses
import re
from typing import Any

import regex

from durak_agents.table import limits
from durak_env.notation.rules import Rules, nearest_preset

LABELS = {
    "deck_size": "Cards in the deck",
    "hand_size": "Cards in a hand",
    "transfers": "A defender may transfer",
    "first_bout_transfer": "The first bout may be transferred",
    "show_trump": "Showing a trump transfers",
    "multi_card_lead": "A lead may be several cards of one rank",
    "throw_in": "Who may throw in",
    "attack_limit": "Most attack cards in a bout",
    "first_bout_limit": "Most attack cards in the first bout",
    "max_bouts": "Most bouts in a game",
}
ABOUT_PRESETS = {
    "online": "Any bout may be transferred, and has up to six attack cards.",
    "classic": "The first bout cannot be transferred, and has up to five attack cards.",
    "podkidnoy": "No transfers: beat or take. The first bout has up to five attack cards.",
}
ABOUT_BOTS = {
    "random": "Harmless: plays any legal card.",
    "lowest": "Easy: always plays its cheapest card.",
    "tactician": "Fair: follows a club player's rules of thumb.",
    "pimc": "Good: tries its moves against guesses at your cards.",
    "ppo": "Strong: a network that learned by playing itself.",
    "search": "The strongest, and the slowest: the network, looking ahead.",
}
# Control and formatting characters, but for those that join letters or emoji, or make up a flag.
_UNSEEN = regex.compile(
    r"(?V1)[\p{Cc}\p{Cs}\p{Cf}\p{Zl}\p{Zp}--[\u200c\u200d\U000e0020-\U000e007f]]"
)
_LONGEST_LETTER = 10  # code points, as in the longest emoji
# A switch has its words for off and for on.
_PHRASES: dict[str, Any] = {
    "teams": ("no teams", "two teams"),
    "deck_size": "{} cards",
    "hand_size": "hands of {}",
    "transfers": ("no transfers", "transfers"),
    "first_bout_transfer": ("no transfer in the first bout", "transfers in the first bout"),
    "show_trump": ("no showing", "showing a trump transfers"),
    "multi_card_lead": ("leads of one card", "leads of several cards"),
    "throw_in": "only {} throw in",
    "attack_limit": "attacks of up to {}",
    "first_bout_limit": "a first attack of up to {}",
    "max_bouts": "ends after bout {}",
}


def describe(rules: Rules) -> str:
    """The number of players, the nearest preset, and the rules in force that differ from it."""
    if not rules.transfers:
        rules = dataclasses.replace(rules, show_trump=False, first_bout_transfer=True)
    preset, changes = nearest_preset(rules)
    if rules.first_bout_limit > rules.attack_limit:
        changes.pop("first_bout_limit", None)
    phrases = (_phrase(name, value) for name, value in changes.items())
    return ", ".join([f"{rules.players} players", f"{preset} rules", *phrases])


def shown_name(name: str) -> str:
    """Cut between whole characters as people see them, such as emoji that are joined."""
    letters = regex.findall(r"\X", _UNSEEN.sub("", name).strip(" \u200c\u200d"))
    return "".join(each[:_LONGEST_LETTER] for each in letters[: limits.NAME_LENGTH]).strip()


def refusal(error: Exception | None) -> str:
    """In the notation "beat 6D" plays the 6D, but a player would take it for the card to beat."""
    return re.sub(r"^(cannot (?:attack|beat|transfer)) (\w\w:)", r"\1 with \2", str(error))


def failure(error: Exception) -> str:
    """An error in a user's code, in one line: without a view that it shows, with where it arose."""
    summary = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(":")
    return "; ".join([summary, *getattr(error, "__notes__", ())])


def _phrase(name: str, value: Any) -> str:
    return _PHRASES[name][value] if isinstance(value, bool) else _PHRASES[name].format(value)
