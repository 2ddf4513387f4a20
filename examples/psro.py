"""PSRO (Lanctot et al., 2017) with exact responses, on eight cards: python examples/psro.py

Each round adds the best response to the population's Nash mixture. For a game that is too large
for that, drop `exact=True`, and each response is trained, with any `settings` such as `minutes=1`.
The figures are then lower bounds.
"""

from durak_agents import Mixture, exploit, league
from durak_env import Rules

RULES = Rules(deck_size=8, hand_size=3, max_bouts=6)


def psro(rounds, rules=RULES, deals=20_000, **settings):
    """Yields the exploitability of each round's mixture."""
    population = {"random": "random"}
    weights = {"random": 1}
    for number in range(1, rounds + 1):
        mixture = Mixture([(population[name], weight) for name, weight in weights.items()])
        found = exploit(mixture, rules=rules, exact=True, progress=False, **settings)
        yield found.lower_bound

        found.response.name = f"response {number}"
        population[found.response.name] = found.response
        weights = league(*population.values(), rules=rules, deals=deals).nash()


if __name__ == "__main__":
    for size, exploitability in enumerate(psro(6), 1):
        print(f"population of {size}: exploitable by {100 * exploitability:.2f} points")
