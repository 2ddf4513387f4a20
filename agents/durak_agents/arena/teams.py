"""A league's entrants: agents that have a whole side to themselves, and teams of several."""

import dataclasses
from collections.abc import Sequence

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
        team = []
        for agent in (members := _members(entry, rules)):
            key = spec.text if (spec := spec_of(agent)) else id(agent)
            if key not in known or (len(members) == 1 and (known[key],) in teams):
                known[key] = len(entrants)
                entrants.append(terms.entrant(agent, rules))
            team.append(known[key])
        teams.append(tuple(team if len(set(team)) > 1 else team[:1]))
    entrants, named = _named_apart(entrants), {}
    for indices in teams:
        if (name := joined(*(entrants[index].name for index in indices))) in named:
            raise ValueError(f"the team {name} is entered twice")
        named[name] = tuple(entrants[index] for index in indices)
    return named


def lineup_of(one: Team, other: Team, rules: Rules, terms: Terms) -> Lineup:
    """Its entrants are of the two in turn."""
    size = max(len(one), len(other))
    seated = [team[seat % len(team)] for seat in range(size) for team in (one, other)]
    return Lineup(seated[0], seated[1:], rules, terms=terms)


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
