"""What a policy and value network is, whether built in or a user's."""

import abc
import dataclasses
import functools
import inspect
from typing import Any, Self

import torch
from torch import Tensor, nn

from durak_agents.model.arrays import Shape, arrays_on, hidden_arrays, seen_arrays
from durak_agents.model.decisions import Decisions, Hidden, with_kernels
from durak_agents.util.blame import blaming
from durak_agents.util.imports import name_for
from durak_agents.util.options import check_options
from durak_env.batch.batched import to_move
from durak_env.batch.games import Games
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.view import View
from durak_env.util.checks import known_keys, located

_INPUTS = ("features", "observation", "history", "hidden", "hidden_features", "cards")


@dataclasses.dataclass
class Output:
    """What `Network.forward` returns.

    Attributes:
        logits: (moves,) one for each legal move
        values: (decisions,) the mover's expected payoff, from what the mover knows
        extra: any further outputs, for `critic`, `losses` or an algorithm
    """

    logits: Tensor
    values: Tensor
    extra: dict[str, Tensor] = dataclasses.field(default_factory=dict)


class Network(nn.Module, abc.ABC):
    """The base of all networks. Its methods run on several threads, and must not change it.

    Args:
        shape: the sizes of the layers and of the inputs. Further arguments of a subclass are
            options, given as in "nets:Net,heads=4"

    Attributes:
        reads: the inputs to make, among "features", "observation", "history", "cards" and "hidden"
        history_length: how many of the latest moves "history" holds
    """

    reads: tuple[str, ...] = ("features",)
    history_length: int = 16

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        network = super().__new__(cls)
        vars(network)["_made_with"] = arguments, options  # for `spec_of`
        return network

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape

    @property
    def deck_size(self) -> int:
        return self.shape.deck_size

    def inputs(self, views: Views | list[View]) -> Decisions:
        """What `forward` reads, on the CPU, for a training loop of your own.

        Args:
            views: of seats that are to move
        """
        joined = to_move(views)
        if joined.deck_size > self.deck_size:
            raise ValueError(f"the network is for {self.deck_size} cards, not {joined.deck_size}")
        return encode(self, joined)

    @abc.abstractmethod
    def forward(self, seen: Decisions) -> Output:
        """Score the legal moves. This is all that runs when the network plays.

        Args:
            seen: a batch of decisions
        """

    def critic(self, output: Output, hidden: Hidden) -> Tensor | None:
        """(decisions,) a value that may use the hidden cards, for advantages in training.

        Args:
            output: what `forward` returned for the batch
            hidden: the cards that the movers could not see
        """
        return None

    def losses(self, seen: Decisions, output: Output, hidden: Hidden | None) -> dict[str, Tensor]:
        """Scalars to add to any algorithm's loss. Each is logged as `losses/NAME`.

        Args:
            seen: a batch of decisions
            output: what `forward` returned for the batch
            hidden: the cards that the movers could not see, if `reads` names them
        """
        return {}


class PlainNetwork(Network):
    """Wraps a module that maps (observation, action_mask) to (logits for all actions, value)."""

    reads = ("observation",)

    def __init__(self, shape: Shape, module_class: Any, /, **options: Any) -> None:
        super().__init__(shape)
        self.module = module_class(shape.observation_size, shape.action_count, **options)

    def forward(self, seen: Decisions) -> Output:
        legal = seen.owners, seen.actions
        mask = seen.actions.new_zeros((len(seen), self.shape.action_count), dtype=torch.bool)
        mask[legal] = True
        match self.module(seen.observation, mask):
            case (Tensor() as logits, Tensor() as value) if (
                logits.shape == mask.shape and value.numel() == len(mask)
            ):
                return Output(logits[legal], value.flatten())
        raise ValueError(
            f"forward must return logits of shape (batch, {self.shape.action_count}) "
            "and values of shape (batch,)"
        )


def build(kind: Any, shape: Shape, seed: int = 0, /, **options: Any) -> Network:
    """A network of a class of either form, with fresh weights that depend on the seed alone."""
    if isinstance(kind, nn.Module):
        raise ValueError(f"network must be a class, not an object: pass {type(kind).__name__}")
    ours = isinstance(kind, type) and issubclass(kind, Network)
    call = "(shape)" if ours else "(observation_size, action_count)"
    if options:
        check_options(kind, 1 if ours else 2, options)
    with torch.random.fork_rng(devices=[]), blaming(getattr(kind, "__name__", "network") + call):
        torch.default_generator.manual_seed(seed % 2**63)
        network = kind(shape, **options) if ours else PlainNetwork(shape, kind, **options)
        if isinstance(network.reads, str):
            raise ValueError(f"reads must be a tuple, such as ({network.reads!r},)")
        known_keys(network.reads, _INPUTS, "input")
        if not list(network.parameters()):
            raise ValueError("a network must be a torch.nn.Module with parameters")
        theirs = not network.critic.__module__.startswith("durak_agents.")
        if theirs and "hidden" not in network.reads:
            raise ValueError('a network with a critic needs "hidden" among its reads')
    return network.eval()  # always: dropout or batch statistics would falsify the old policy


def spec_of(network: Network) -> str:
    """Its class with the options that it was made with. Refuses one that is no number or word."""
    arguments, named = vars(network).get("_made_with", ((), {}))
    if not isinstance(network, PlainNetwork):
        parameters = list(inspect.signature(type(network).__init__).parameters.values())[1:]
        names = [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]
        usual = {each.name: repr(each.default) for each in parameters}
        given = dict(zip(names, arguments, strict=False)) | named
        changed = (name for name, value in given.items() if repr(value) != usual.get(name))
        named = {name: given[name] for name in changed if not isinstance(given[name], Shape)}
        if unnamed := arguments[max(len(names), 1) :]:
            named["*args"] = unnamed
    with located(f"{name_of(network)} cannot be kept in a checkpoint"):
        return name_for(functools.partial(class_of(network), **named))


def class_of(network: Network) -> type:
    return type(network.module if isinstance(network, PlainNetwork) else network)


def name_of(network: Network) -> str:
    return class_of(network).__name__


def encode(network: Network, views: Views) -> Decisions:
    """What `forward` reads, on the CPU."""
    arrays = seen_arrays(views, network.shape, network.reads, network.history_length)
    return Decisions(**_tensors(arrays))


def inputs_in(network: Network, games: Games, which: Array) -> tuple[Decisions, Hidden | None]:
    """What `forward` reads, and what `critic` and `losses` have asked for, where the games lie."""
    device, shape, reads, views = games.device, network.shape, network.reads, games.censored(which)
    seen = arrays_on(device, views[:3], shape, reads, network.history_length)
    hidden = hidden_arrays(device, (games.states, which, views.states), shape, reads)
    return Decisions(**_tensors(seen)), Hidden(**_tensors(hidden)) if hidden else None


def _tensors(arrays: dict[str, Array]) -> dict[str, Tensor]:
    return {name: torch.as_tensor(each) for name, each in arrays.items()}


def output_of(network: Network, seen: Decisions, kernels: Any = None) -> Output:
    """`forward`, with its result checked, and in full precision. A `CardNet` may use `kernels`."""
    with blaming(f"{name_of(network)}.forward"):
        output = network(with_kernels(seen, kernels) if kernels else seen)
        if not isinstance(output, Output):
            raise ValueError(f"it must return an Output, not a {type(output).__name__}")
        logits = shaped("logits", output.logits, len(seen.actions))
        return Output(logits, shaped("values", output.values, len(seen)), output.extra)


def critic_values(network: Network, output: Output, hidden: Hidden | None) -> Tensor | None:
    """`critic`, with its result checked."""
    with blaming(f"{name_of(network)}.critic"):
        values = None if hidden is None else network.critic(output, hidden)
        return None if values is None else shaped("its values", values, len(output.values))


def shaped(what: str, tensor: Any, *shape: int) -> Tensor:
    """A user's tensor in fp32. One of another shape could broadcast without a word."""
    if not isinstance(tensor, Tensor) or tensor.shape != shape:
        found = tuple(tensor.shape) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise ValueError(f"{what} must be a tensor of shape {shape}, not {found}")
    return tensor.float()
