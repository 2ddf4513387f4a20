"""An agent of your own that gives hints. From the repository's root:

durak hint tests/data/view-v1.toml --agent examples.my_policy:Thrifty
"""

import numpy as np

import durak_agents
from durak_env import Game, View


class Thrifty:
    """Likes low plain cards, is slow to part with a trump, and would rather not take."""

    def policy(self, view: View) -> np.ndarray:
        weights = np.zeros(len(view.rules.moves))
        for move in view.legal_moves():
            if move.card:
                cost = move.card.rank / 2 + 5 * (move.card.suit == view.trump)
            else:
                cost = 14 if move == "take" else 6
            weights[view.rules.action_id(move)] = np.exp(-cost)
        return weights / weights.sum()

    def act(self, view: View) -> int:
        return int(self.policy(view).argmax())


if __name__ == "__main__":
    print(durak_agents.hint(Game(seed=1), Thrifty()))
