"""Information-set MCTS (Cowling et al., 2012) for two players, guided by the shipped network.

Each simulation deals a world by the network's beliefs. A node is what the seat to move knows, so
worlds that look alike to it share their statistics. The network gives priors and values.

    durak match examples/ismcts.py:ISMCTS ppo --deals 100
"""

import numpy as np

import durak_agents


class ISMCTS:
    def __init__(self, simulations=100, c_puct=1.0, stock=4):
        self.network, self.simulations = durak_agents.load("ppo"), simulations
        self.c_puct, self.stock = c_puct, stock  # it searches once the stock is this short

    def check_rules(self, rules):
        if rules.players != 2:
            raise ValueError("this search is for two players")

    def act(self, view):
        if view.stock_size > self.stock:
            return self.network.act(view)
        tree, beliefs = {}, self.network.beliefs(view)
        for seed in range(self.simulations):
            self.simulate(view.sample_world(seed, weights=beliefs), tree)
        actions, priors, visits, _, _ = tree[view]
        return int(actions[np.argmax(visits + priors)])

    def simulate(self, world, tree):
        """Play down the tree, add one node, and return seat 0's expected payoff."""
        if world.over:
            return world.payoffs[0]
        view, sign = world.view(world.to_move), 1 - 2 * world.to_move
        if view not in tree:
            (policy,), (value,) = self.network.evaluate([view])
            actions = np.flatnonzero(view.action_mask())
            priors = policy[actions] ** 0.3  # flatter, or only its first choice would be tried
            tree[view] = actions, priors / priors.sum(), *np.zeros((2, len(actions))), value
            return sign * value
        actions, priors, visits, totals, value = tree[view]
        bonus = self.c_puct * priors * np.sqrt(1 + visits.sum()) / (1 + visits)
        choice = np.argmax((value + totals) / (1 + visits) + bonus)
        world.play(actions[choice])
        while not world.over and len(moves := world.legal_moves()) == 1:
            world.play(moves[0])
        payoff = self.simulate(world, tree)
        visits[choice] += 1
        totals[choice] += sign * payoff
        return payoff
