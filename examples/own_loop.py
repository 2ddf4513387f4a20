"""Train a network in a loop of your own, save it as an agent, and go on from it with `train`."""

import argparse

import torch

import durak_agents
from durak_agents import MoveScorer, Policy, Shape
from durak_env import BatchEnv, Rules


def main(updates: int = 300, steps: int = 1_000_000, deals: int = 1000) -> None:
    torch.manual_seed(0)
    rules, teacher = Rules(), durak_agents.load("tactician")
    network = MoveScorer(Shape(rules.deck_size, width=64, depth=1, move_width=32))
    optimizer = torch.optim.Adam(network.parameters(), 1e-2)
    games = BatchEnv(rules, 256, seed=0, skip_forced=True)
    games.reset()
    for _ in range(updates):  # here it copies a teacher
        views = games.views()
        actions, seen = teacher.act_batch(views), network.inputs(views)
        is_played = seen.actions == torch.from_numpy(actions)[seen.owners]  # (legal moves,)
        log_policy = seen.by_decision(network(seen).logits).log_softmax(0)
        loss = -log_policy[seen.by_decision(is_played, False)].mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        games.step(actions)

    Policy.of(network, rules).save("bot.pt")
    print(durak_agents.match("bot.pt", "random", deals=deals))
    run = durak_agents.train(init="bot.pt", steps=steps, games=256, eval_deals=0)
    print(durak_agents.match(run.agent, "lowest", deals=deals))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=300)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--deals", type=int, default=1000)
    main(**vars(parser.parse_args()))
