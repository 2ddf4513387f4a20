"""A league's entrants: agents that have a whole side to themselves, and teams of several."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from durak_agents.arena.entrants import Entrant
from durak_agents.arena.lineup import Lineup, clashes
from durak_agents.arena.referee import Terms
from durak_agents.arena.results import joined
from durak_agents.registry import AgentLike, spec_of
from durak_env.notation.rules import Rules

Team = tuple[Entrant, ...]  # one for all the side's seats, or one for each


def teams_of(
    given: Sequence[AgentLike | Sequence[AgentLike]], rules: Rules, terms: Terms
) -> dict[str, Team]:
    """By their names. An agent in several teams is one entrant; one entered twice alone is two."""
    entrants: list[Entrant] = []
    known: dict[object, int] = {}
    teams: list[tuple[int, ...]] = []
    for entry in given:
        members = _members(entry, rules)
        keys = [spec.text if (spec := spec_of(agent)) else id(agent) for agent in members]
        keys = keys if len(set(keys)) > 1 else keys[:1]
        for key, agent in zip(keys, members, strict=False):
            if key not in known or (len(keys) == 1 and (known[key],) in teams):
                known[key] = len(entrants)
                entrants.append(terms.entrant(agent, rules))
        team = tuple(known[key] for key in keys)
        if any(each in teams for each in _turned(team)):
            raise ValueError(
                f"the team {joined(*(entrants[n].name for n in team))} is entered twice"
            )
        teams.append(team)
    entrants = _named_apart(entrants)
    named = (tuple(entrants[index] for index in team) for team in teams)
    return {joined(*(each.name for each in team)): team for team in named}


def lineups_of(one: Team, other: Team, rules: Rules, terms: Terms) -> Iterator[Lineup]:
    """One for each way to seat them, since it matters who attacks whom. Its entrants alternate."""
    size = max(len(one), len(other))
    for turned in _turned(other) if len(one) > 1 else [other]:
        seated = [team[seat % len(team)] for seat in range(size) for team in (one, turned)]
        yield Lineup(seated[0], seated[1:], rules, terms=terms)


def _turned(team: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    return [team[first:] + team[:first] for first in range(len(team))]


def _members(entry: AgentLike | Sequence[AgentLike], rules: Rules) -> Sequence[AgentLike]:
    if not isinstance(entry, list | tuple):
        return [entry]  # type: ignore[list-item]
    if not rules.teams:
        raise ValueError("a team needs rules with teams, as in teams=True or --teams")
    if len(entry) != rules.players // 2:
        size = rules.players // 2
        raise ValueError(f"a team has {size} agents at {rules.players} seats, not {len(entry)}")
    return entry


def _named_apart(entrants: Sequence[Entrant]) -> list[Entrant]:
    """One that may need another's module shares no worker with it."""
    named = []
    for index, entrant in enumerate(entrants):
        earlier = sum(each.name == entrant.name for each in entrants[:index])
        name = entrant.name + (f" ({earlier + 1})" if earlier else "")
        imported = entrant.imported and not clashes(entrant, entrants)
        named.append(dataclasses.replace(entrant, name=name, imported=imported))
    return named
