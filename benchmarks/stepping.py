"""Environments stepped on one core. Choosing the random moves is left out of every timing."""

import random
import time
from collections.abc import Callable

import gymnasium
import numpy as np
from pettingzoo import AECEnv

import durak_agents
import durak_env

Stepper = Callable[[], tuple[int, float]]  # plays a little: decisions made, seconds in the env
clock = time.perf_counter


def batch_env(players: int, games: int = 1024) -> Stepper:
    batch = durak_env.BatchEnv(durak_env.Rules(players), games, seed=0)
    agent = durak_agents.load("random")
    step = batch.reset()

    def play() -> tuple[int, float]:
        actions = agent.act_batch(batch.views())
        start = clock()
        batch.step(actions, out=step)
        return games, clock() - start

    return play


def open_spiel_game(name: str, buffered: bool) -> Stepper:
    """Observations go to a NumPy buffer, or come as the list that its `rl_environment` uses."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game(name)
    observation = make_observation(game)

    def play() -> tuple[int, float]:
        state, decisions, seconds = game.new_initial_state(), 0, 0.0
        while not state.is_terminal():
            start = clock()
            if not state.is_chance_node():
                if buffered:
                    observation.set_from(state, state.current_player())
                else:
                    state.observation_tensor()
                decisions += 1
            actions = state.legal_actions()
            seconds += clock() - start
            action = random.choice(actions)
            start = clock()
            state.apply_action(action)
            seconds += clock() - start
        return decisions, seconds

    return play


def rlcard_game(name: str) -> Stepper:
    import rlcard

    env = rlcard.make(name)

    def play() -> tuple[int, float]:
        start = clock()
        (state, _), decisions, seconds = env.reset(), 0, clock() - start
        while not env.is_over():
            action = random.choice(list(state["legal_actions"]))
            start = clock()
            state, _ = env.step(action)
            decisions, seconds = decisions + 1, seconds + clock() - start
        return decisions, seconds

    return play


def aec_game(env: AECEnv) -> Stepper:
    def play() -> tuple[int, float]:
        start, decisions, choosing = clock(), 0, 0.0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            paused, action = clock(), None
            if not (terminated or truncated):
                action, decisions = (
                    random.choice(np.flatnonzero(seen["action_mask"])),
                    decisions + 1,
                )
            choosing += clock() - paused
            env.step(action)
        return decisions, clock() - start - choosing

    return play


def vector_env(mode: str, games: int = 256) -> Stepper:
    opponent = durak_agents.load("lowest")
    envs = gymnasium.make_vec("durak_env:Durak-v0", games, mode, opponent=opponent)
    info = envs.reset(seed=0)[1]

    def play() -> tuple[int, float]:
        actions = (np.random.random(info["action_mask"].shape) * info["action_mask"]).argmax(1)
        start = clock()
        info.update(envs.step(actions)[-1])
        return games, clock() - start

    return play


def race(steppers: dict[str, Stepper], rounds: int = 7, seconds: float = 0.3) -> dict[str, float]:
    """Median decisions a second. The steppers take turns, so all meet the same disturbances."""
    rates: dict[str, list[float]] = {name: [] for name in steppers}
    for play in steppers.values():
        play()  # compile
    for _ in range(rounds):
        for name, play in steppers.items():
            totals, end = np.zeros(2), clock() + seconds
            while clock() < end:
                totals += play()
            rates[name].append(totals[0] / totals[1])
    return {name: float(np.median(each)) for name, each in rates.items()}
