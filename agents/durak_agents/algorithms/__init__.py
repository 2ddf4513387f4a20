"""The learning algorithms, a file each."""

ALGORITHMS = {
    "ppo": "durak_agents.algorithms.ppo:PPO",
    "mmd": "durak_agents.algorithms.mmd:MMD",
    "imitation": "durak_agents.algorithms.imitation:Imitation",
}
