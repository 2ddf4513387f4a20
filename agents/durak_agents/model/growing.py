from durak_agents.model.migrations import widened
from durak_agents.model.network import Network


def inherit(network: Network, trained: Network) -> None:
    weights, fresh = trained.state_dict(), network.state_dict()
    if trained.shape.critic_width != network.shape.critic_width:
        kept = [name for name in weights if "all_seeing." not in name or ".guess." in name]
        weights = fresh | {name: weights[name] for name in kept if name in fresh}
    if trained.shape.features < network.shape.features:
        weights = widened(weights, trained.deck_size)
    network.load_state_dict(weights)
