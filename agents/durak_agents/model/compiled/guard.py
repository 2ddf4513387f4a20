"""When the kernels may stand for a network. Whatever is in doubt runs in torch.

The rule: it is a `CardNet` in float32 on the CPU, and of that class's own layers only the weights'
values have been changed. What a subclass adds runs in torch beside the kernels.
"""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from durak_agents.model.cardnet import (
    CardLayer,
    CardNet,
    CardTrunk,
    Kernels,
    is_as_built,
    own_layers,
)
from durak_agents.model.decisions import Decisions
from durak_agents.model.scorer import AllSeeing, Blocks, FeatureLayer

_LAYERS = {CardTrunk, CardLayer, AllSeeing, Blocks, FeatureLayer, nn.Linear, nn.ModuleList}
_KINDS = (*_LAYERS, CardNet, Kernels, Decisions)
_CLASSES = [vars(kind) for kind in {base for each in _KINDS for base in each.__mro__[:-1]}]
_CALLS = ("__call__", "_call_impl", "forward")
_STEPS = ("critic", "_logits", "of_played_cards", "hear", "sum_by_group", "spread")
_METHODS = (*_CALLS, *_STEPS)  # that results pass
_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_ANY_TENSOR = (torch.empty(0),)


def objection(network: nn.Module) -> str:
    """Why the kernels might not compute what torch would; empty if they surely do."""
    if not isinstance(network, CardNet):
        return "it is not a CardNet"
    if not network.use_kernels:
        return "its use_kernels is False"
    layers = own_layers(network)
    for name, layer in layers.items():
        if type(layer) not in _LAYERS:
            return f"its {name} is a {type(layer).__name__}"
        if any(vars(layer)[hooks] for hooks in _HOOKS):
            return f"its {name} has a hook"
    if not all(map(_is_plain, _tensors_of(layers.values()))):
        return "its weights are not plain float32 tensors on the CPU"
    if not is_as_built(network) or overrides(network, "make_trunk", "_logits"):
        return "one of CardNet's own layers has been changed"
    if not _root_is_plain(network):
        return "it has a hook or a patch, or does not read the features"
    is_own = all(_is_own(kind, name) for kind in _CLASSES for name in _METHODS if name in kind)
    return "" if is_own and _torch_is_plain() else "a hook or a patch applies to all networks"


def overrides(network: nn.Module, *methods: str) -> bool:
    """Whether a subclass of `CardNet` has its own of any of these; by default, of the call."""
    return any(
        getattr(type(network), each) is not getattr(CardNet, each) for each in methods or _CALLS
    )


def _root_is_plain(network: Any) -> bool:
    attributes = vars(network)
    return (
        not any(attributes[hooks] for hooks in _HOOKS)
        and attributes.keys().isdisjoint((*_METHODS, "_compiled_call_impl"))
        and network.use_kernels
        and "features" in network.reads
        and "cards" in network.reads
    )


def _tensors_of(layers: Iterable[nn.Module]) -> list[Tensor]:
    holders = (vars(layer)[name] for layer in layers for name in ("_parameters", "_buffers"))
    return [each for holder in holders for each in holder.values() if each is not None]


def _is_plain(tensor: Tensor) -> bool:
    is_dense = type(tensor) in (nn.Parameter, Tensor) and tensor.layout == torch.strided
    return is_dense and tensor.is_cpu and tensor.dtype == torch.float32 and tensor.is_contiguous()


def _is_own(kind: Mapping[str, Any], method: str) -> bool:
    """Whether a class's method was written in the class's own module, and not patched in."""
    return getattr(kind[method], "__globals__", {}).get("__name__") == kind["__module__"]


def _torch_is_plain() -> bool:
    """No hook for all modules, no mode that intercepts functions, and no patch of those we use."""
    return (
        not any(getattr(nn.modules.module, f"_global{name}") for name in _HOOKS)
        and not torch.overrides.has_torch_function(_ANY_TENSOR)
        and inspect.isbuiltin(nn.functional.linear)
        and Tensor.relu is super(Tensor, Tensor).relu
    )


class Snapshot:
    """A network without an `objection`, at one moment. To compare it is quicker than to pack it."""

    def __init__(self, network: CardNet) -> None:
        self._kind, self._layers = type(network), list(own_layers(network).values())
        attributes = [vars(layer) for layer in self._layers]
        self._hooks = [each[name] for each in attributes for name in _HOOKS]
        children = [each["_modules"] for each in (vars(network), *attributes)]
        self._namespaces = [*attributes, *children]
        self._copies = [each.copy() for each in self._namespaces]
        self._holders = [each[name] for each in attributes for name in ("_parameters", "_buffers")]
        self._identities = self._identify()
        self._tensors = _tensors_of(self._layers)
        self._aliases = [each.detach() for each in self._tensors]  # `.data = ...` leaves these
        self._memory = [each.numpy().data for each in self._aliases]
        self._bytes = list(map(bytearray, self._memory))

    def _identify(self) -> list[object]:
        tensors = [id(each) for holder in self._holders for each in holder.values()]
        methods = [kind.get(name) for kind in _CLASSES for name in _METHODS]
        return [*tensors, *methods, *map(type, self._layers)]

    def is_current(self, network: nn.Module) -> bool:
        """Every byte is compared, since torch does not see a write through `.data` or NumPy."""
        return (
            type(network) is self._kind
            and _root_is_plain(network)
            and self._identify() == self._identities
            and self._namespaces == self._copies
            and not any(self._hooks)
            and _torch_is_plain()
            and all(map(Tensor.is_set_to, self._tensors, self._aliases))
            and self._bytes == self._memory
        )
