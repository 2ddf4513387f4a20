"""When the kernels may stand for a network. Whatever is in doubt runs in torch.

The rule: it is a `CardNet` in float32 on the CPU, and only its weights' values have been changed.
"""

import inspect
from collections.abc import Mapping
from typing import Any, TypeGuard

import torch
from torch import Tensor, nn

from durak_agents.model.cardnet import CardLayer, CardNet, CardTrunk, is_as_built
from durak_agents.model.decisions import Decisions
from durak_agents.model.scorer import AllSeeing, Blocks, FeatureLayer

_LAYERS = {CardNet, CardTrunk, CardLayer, AllSeeing, Blocks, FeatureLayer, nn.Linear, nn.ModuleList}
_CLASSES = [
    vars(kind) for kind in {base for layer in (*_LAYERS, Decisions) for base in layer.__mro__[:-1]}
]
_METHODS = ("__call__", "_call_impl", "forward", "critic", "of_played_cards")  # that results pass
_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_ANY_TENSOR = (torch.empty(0),)


def can_compile(network: nn.Module) -> TypeGuard[CardNet]:
    """Whether the kernels surely compute what torch would."""
    if type(network) is not CardNet:
        return False
    layers = list(network.modules())
    return (
        all(map(_is_plain, [*network.parameters(), *network.buffers()]))
        and all(type(layer) in _LAYERS for layer in layers)
        and not any(vars(layer)[name] for layer in layers for name in _HOOKS)
        and is_as_built(network)
        and all(_is_own(kind, name) for kind in _CLASSES for name in _METHODS if name in kind)
        and _torch_is_plain()
    )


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
    """A network that `can_compile`, at one moment. Comparing it is much quicker than packing it."""

    def __init__(self, network: nn.Module) -> None:
        self._layers = list(network.modules())[1:]  # holding the network would keep it alive
        attributes = [vars(layer) for layer in network.modules()]
        self._hooks = [each[name] for each in attributes for name in _HOOKS]
        self._namespaces = [*attributes, *(each["_modules"] for each in attributes), *_CLASSES]
        self._copies = [each.copy() for each in self._namespaces]
        self._holders = [each[name] for each in attributes for name in ("_parameters", "_buffers")]
        self._identities = self._identify()
        self._tensors = [*network.parameters(), *network.buffers()]
        self._aliases = [each.detach() for each in self._tensors]  # `.data = ...` leaves these
        self._memory = [each.numpy().data for each in self._aliases]
        self._bytes = list(map(bytearray, self._memory))

    def _identify(self) -> list[object]:
        tensors = [id(each) for holder in self._holders for each in holder.values()]
        return [*tensors, *map(type, self._layers)]

    def is_current(self) -> bool:
        """Every byte is compared, since torch does not see a write through `.data` or NumPy."""
        return (
            self._identify() == self._identities
            and self._namespaces == self._copies
            and not any(self._hooks)
            and _torch_is_plain()
            and all(map(Tensor.is_set_to, self._tensors, self._aliases))
            and self._bytes == self._memory
        )
