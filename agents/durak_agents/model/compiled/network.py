"""A `CardNet`'s weights of one moment, packed for the kernels."""

import functools
import threading
import weakref
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from durak_agents.model.arrays import Shape
from durak_agents.model.cardnet import CardNet, Kernels
from durak_agents.model.compiled.backward import Learning, backward
from durak_agents.model.compiled.forward import BLOCK, TOTALS, Space, evaluate, forward
from durak_agents.model.compiled.guard import Snapshot, objection, overrides
from durak_agents.model.compiled.linear import Layers, Scratch, aligned, gradient_of, pack, padded
from durak_agents.model.compiled.vectors import LANES, ROWS
from durak_agents.model.decisions import Decisions
from durak_agents.model.features import VERSION
from durak_agents.model.features.batch import Seen, new_seen
from durak_agents.model.features.cards import CARD, GROUPS
from durak_agents.model.features.evidence import workspace
from durak_agents.model.features.hidden import hidden_size
from durak_agents.model.network import Network, Output, output_of
from durak_agents.model.trained import PolicyOutput
from durak_env.batch.views import Views
from durak_env.core.jit import Array
from durak_env.game.game import Game
from durak_env.notation.rules import Rules

_per_thread = threading.local()
_kept = weakref.WeakKeyDictionary[Network, "Compiled"]()
_ADVICE = "to run in torch, set `use_kernels = False` in a subclass of CardNet"


def compile_if_possible(network: Network) -> "Compiled | None":
    """The kernels, if they surely compute what the network would in torch."""
    return None if objection(network) else Compiled(cast(CardNet, network))


def kept_compiled(network: Network) -> "Compiled | None":
    """The same, but packed anew only when the network has changed."""
    if (kept := _kept.get(network)) and kept.stands_for(network):
        return kept
    _kept.pop(network, None)
    if objection(network):
        return None
    kept = _kept[network] = Compiled(cast(CardNet, network), watched=True)
    return kept


def why_in_torch(network: Network) -> str:
    """Why the kernels do not run it, or else nothing. A subclass's `forward` is tried once."""
    if (reason := objection(network)) or not overrides(network):
        return reason
    kernels = Compiled(cast(CardNet, network))
    game = Game(Rules(deck_size=network.deck_size, hand_size=2), seed=0, leader=0)
    with torch.no_grad():
        output_of(network, network.inputs([game.view(0)] * 2), kernels)
    return "" if kernels.was_used else "its forward does not call super().forward(seen) as it is"


class Compiled(Kernels):
    """Stands for a network until that changes. Threads may share one.

    `can_play` says that it is the network's whole `forward`, on the newest features, and
    `can_roll_out` that the critic and the inputs are the built-in ones too.
    """

    def __init__(self, network: CardNet, watched: bool = False) -> None:
        self.shape = shape = network.shape
        self._network, self._is_wrapped = weakref.ref(network), overrides(network)
        self._snapshot = Snapshot(network) if watched or self._is_wrapped else None
        self.can_play, self.was_used = not self._is_wrapped and shape.features == VERSION, False
        of_critic = {"hidden_features"} if shape.critic_width else set()
        is_usual = set(network.reads) == {"features", "cards", *of_critic}
        self.can_roll_out = self.can_play and is_usual and not overrides(network, "critic")
        self._modules: list[Any] = [network.trunk.situation, network.trunk.card, network.value]
        self._modules += [network.context, network.move, network.played, network.mix, network.score]
        for block, layer in zip(network.trunk.blocks, network.trunk.layers, strict=True):
            self._modules += [layer.tell, layer.up, layer.down, block, layer.gather]
        self._arrays = list(map(_arrays_of, self._modules))
        self._arrays[0] = _arrays_of(network.trunk.situation, shape.situation_size)
        self.layers = pack(self._arrays)
        self._all_seeing = network.all_seeing if shape.critic_width else None

    @functools.cached_property
    def critic(self) -> Layers:
        if (critic := self._all_seeing) is None:
            return pack([])
        first = _arrays_of(critic.hidden, hidden_size(self.shape.deck_size))
        return pack([first, *map(_arrays_of, [critic.seen, critic.correction, *critic.blocks])])

    @functools.cached_property
    def _transposed(self) -> Layers:
        """The situation needs no gradient, so its layer, the largest, is left empty."""
        arrays = [weights.T for weights, _ in self._arrays]
        return pack([(weights, None) for weights in (arrays[0][:0, :0], *arrays[1:])])

    def evaluate(self, views: Views) -> PolicyOutput:
        """Features and network in one call, if the network reads all the features."""
        count, rows = len(views), most_rows(self.shape, len(views))
        counts, values = np.empty(count, np.int64), np.empty(count, np.float32)
        actions, logits = np.empty(rows, np.int64), np.empty(rows, np.float32)
        space, out = space_for(self.shape), (counts, actions, logits, values)
        moves = evaluate(self.layers, space, views.states, *views.log(), out)
        return PolicyOutput(counts, actions[:moves], logits[:moves], values)

    def stands_for(self, network: Network) -> bool:
        is_alike = self._snapshot is not None and self._is_wrapped == overrides(network)
        return is_alike and cast(Snapshot, self._snapshot).is_current(network)

    def forward(self, network: CardNet, seen: Decisions) -> Output | None:
        """A subclass's `forward` may have changed a layer before it comes here."""
        if network is not self._network() or (self._is_wrapped and not self.stands_for(network)):
            return None
        self.was_used = True
        return self(seen)

    def __call__(self, seen: Decisions) -> Output:
        """As the network's `forward`, with gradients for its weights."""
        arrays = Seen(*(getattr(seen, name).contiguous().numpy() for name in Seen._fields))
        weights = [w for each in self._modules for w in (each.weight, each.bias) if w is not None]
        logits, values, trunks = _differentiable(self, arrays, *weights)
        if trunks.requires_grad:
            logits, values = _after_trunk(trunks := trunks.clone(), logits, values)
        return Output(logits, values, {"trunk": trunks})

    def gradients(self, seen: Seen, grad_outputs: tuple[Array, Array, Array]) -> list[Tensor]:
        """By each weight, given those by the logits, the values and the padded trunks."""
        flat = aligned(2 * self.layers.pairs.size + len(self.layers.biases))
        spaces = space_for(self.shape, "retraced"), space_for(self.shape, "grads")
        net = Learning(self.layers, self._transposed, spaces[0].work, flat)
        backward(net, seen, *spaces, grad_outputs)
        found = []
        for module, layer in zip(self._modules, self.layers.table, strict=True):
            (outputs, inputs), (weights, biases) = module.weight.shape, gradient_of(layer, flat)
            found.append(np.zeros((outputs, inputs), np.float32))  # a small deck leaves some at 0
            found[-1][:, : len(weights)] = weights[:inputs, :outputs].T
            found += [] if module.bias is None else [biases[:outputs]]
        return list(map(torch.from_numpy, found))


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, net: Compiled, seen: Seen, *_: Tensor) -> tuple[Tensor, ...]:
        context.net, context.seen = net, seen
        logits, values = (np.empty(len(each), np.float32) for each in (seen.moves, seen.counts))
        trunks = np.empty((len(values), padded(net.shape.width)), np.float32)
        space = space_for(net.shape)
        forward(net.layers, net.layers, seen, seen.moves[:0], space, logits, values, trunks)
        return tuple(map(torch.from_numpy, (logits, values, trunks[:, : net.shape.width])))

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise ValueError(f"the kernels have no second derivative; {_ADVICE}")
        logits, values, trunks = grad_outputs
        trunks = nn.functional.pad(trunks, (0, -trunks.shape[1] % LANES))
        given = tuple(each.contiguous().numpy() for each in (logits, values, trunks))
        return None, None, *context.net.gradients(context.seen, given)


class _AfterTrunk(torch.autograd.Function):
    """The heads' gradient passes the trunk inside the kernels, so a look at it there is refused."""

    @staticmethod
    def forward(context: Any, trunks: Tensor, *heads: Tensor) -> tuple[Tensor, ...]:
        context.trunks, context.kernels = trunks, heads[0].grad_fn
        return tuple(each.clone() for each in heads)

    @staticmethod
    def backward(context: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        trunks = context.trunks
        passes = torch._C._will_engine_execute_node(context.kernels)  # noqa: SLF001
        if not passes or trunks.retains_grad or trunks._backward_hooks:  # noqa: SLF001
            raise ValueError(f"the kernels do not show the trunk's gradient; {_ADVICE}")
        return None, *grad_outputs


_differentiable: Any = _Differentiable.apply
_after_trunk: Any = _AfterTrunk.apply


def _arrays_of(layer: Any, inputs: int | None = None) -> tuple[Array, Array | None]:
    biases = None if layer.bias is None else layer.bias.detach().numpy()
    return layer.weight.detach().numpy().T[:inputs], biases


def space_for(shape: Shape, purpose: str = "forward") -> Space:
    """This thread's working space. The columns that pad a row are never written."""
    kept: dict[Any, Space] = vars(_per_thread)
    if (space := kept.get(key := (shape, purpose))) is None:
        space = kept[key] = _new_space(shape, shape.depth if purpose == "retraced" else 0)
    return space


def most_rows(shape: Shape, decisions: int) -> int:
    """Of moves or of cards. A defender may play a few cards in two ways."""
    return decisions * (shape.deck_size + 4)


def room_for(shape: Shape, decisions: int) -> Seen:
    """Most of the rows are never touched, and so cost no memory."""
    rows, (counts, card_counts) = most_rows(shape, decisions), np.empty((2, decisions), np.int64)
    return new_seen(shape.deck_size, counts, np.empty(rows, np.int64), card_counts, rows)


def _new_space(shape: Shape, depth: int) -> Space:
    rows, layers = most_rows(shape, BLOCK), max(depth, 1)
    width, card, move = padded(shape.width), shape.card_width, padded(shape.move_width)
    situation, hidden = padded(shape.situation_size), padded(hidden_size(shape.deck_size))
    critic, move_size = padded(shape.critic_width), padded(shape.move_size)
    widest = max(width, 4 * card, move, situation, hidden, critic, move_size)
    return Space(
        seen=room_for(shape, BLOCK),
        clues=workspace(),
        situations=aligned(BLOCK, situation),
        card_inputs=aligned(rows, padded(CARD.itemsize)),
        move_inputs=aligned(rows, move_size),
        trunks=aligned(depth + 1, BLOCK, width),
        cards=aligned(depth + 1, rows, card),
        heard=aligned(layers, rows, 4 * card),
        told=aligned(BLOCK, card),
        inner=aligned(layers, rows, card),
        sums=aligned(layers, BLOCK, GROUPS * card),
        steps=aligned(layers, BLOCK, width),
        contexts=aligned(BLOCK, move),
        played=aligned(rows, card),
        moves=aligned(rows, move),
        mixed=aligned(rows, move),
        scores=aligned(rows, LANES),
        values=aligned(BLOCK, LANES),
        hidden=aligned(BLOCK, hidden),
        critic=aligned(2, BLOCK, critic),
        totals=aligned(TOTALS, LANES),
        work=Scratch(
            aligned(2 * ROWS, widest, dtype=np.int16),
            aligned(2 * ROWS),
            *(aligned(rows * widest, dtype=np.int32) for _ in range(2)),
        ),
    )
