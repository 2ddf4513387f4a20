"""Every setting of a training run. Importing this loads neither torch nor the kernels."""

import copy
import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from durak_agents.util.imports import name_for
from durak_env.notation.mixes import shares_of
from durak_env.notation.rules import OPTIONS, PRESETS, Rules, nearest_preset
from durak_env.util.checks import known_keys, located
from durak_env.util.files import AnyPath, check_version, read_toml, user_path

VERSION = 1
_FOR_ONE_DECK = (
    "network",
    "imitate",
    "opponents",
    "partners",
    "snapshot_share",
    "starts",
    "reward",
)
_RULE_OPTIONS = ("preset", *OPTIONS)
_SET_BY_PRESETS = {name for options in PRESETS.values() for name in options}


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _mixes(value: Any) -> list[Any]:
    return list(map(_mix, _listed(value)))


def _mix(value: Any) -> Any:
    """Whole rules become a preset with house rules, so that naming another preset has effect."""
    if isinstance(value, Rules):
        preset, changes = nearest_preset(value)
        return {"preset": preset, "players": value.players} | changes
    return {"preset": value} if isinstance(value, str) else _plain(value)


def _starts(value: Any) -> Any:
    """Paths, and games as the text of their records."""
    listed = _listed(value)
    if any(hasattr(each, "sample_world") for each in listed):
        raise ValueError("should be games or files: sample worlds from a view, or name its file")
    return [each.record().to_json() if hasattr(each, "record") else _path(each) for each in listed]


def _path(value: Any) -> Any:
    """As text, in which only ~ changes: ./ppo must stay apart from ppo."""
    if not isinstance(value, str | os.PathLike):
        return value
    text, path = os.fspath(value), user_path(value)
    return str(path) if text.startswith("~") else text


def _files(value: Any) -> Any:
    """One path, several, or None."""
    paths = tuple(map(_path, _listed(value)))
    return paths if len(paths) > 1 else next(iter(paths), None)


def _agent(value: Any) -> Any:
    is_object = hasattr(value, "act") and not isinstance(value, type)
    if not is_object and not isinstance(value, str | os.PathLike):
        raise ValueError("should be an agent or its spec")
    return _path(value)


def _label(agent: Any) -> str:
    """What a checkpoint says of an agent: its spec or, for an object, <its name>."""
    if isinstance(agent, str):
        return agent
    name = getattr(agent, "name", None)
    return f"<{name if isinstance(name, str) else type(agent).__name__}>"


def _plain(value: Any) -> Any:
    """Ranges and NumPy's values as lists and numbers, which a checkpoint can hold."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


_Number = BeforeValidator(_not_a_switch)
_Word = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Path = BeforeValidator(_path)
_AgentOrSpec = Annotated[Any, BeforeValidator(_agent)]
_Code = BeforeValidator(lambda value: name_for(value) if callable(value) else value)
Count = Annotated[int, Field(ge=1), _Number]
Size = Annotated[int, Field(ge=1, le=8192), _Number]
Positive = Annotated[float, Field(gt=0), _Number]
Weight = Annotated[float, Field(ge=0), _Number]
Share = Annotated[float, Field(ge=0, le=1), _Number]


@pydantic.dataclasses.dataclass(
    frozen=True,
    kw_only=True,
    config=pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True),
)
class TrainConfig:
    """The settings of a run. Each is a key in a TOML recipe and a flag of `durak train`.

    Like a recipe, it asks only for the settings that it was given. The others show their defaults,
    which `init`, the algorithm or a resumed run may change.
    """

    # The run
    out: Annotated[str | None, _Path] = None
    """the run's folder; by default the first free runs/run-N"""
    minutes: Positive = 3.0
    """how long to train, counted from the first rollout"""
    steps: Count | None = None
    """train for this many decisions instead, which makes the run repeatable"""
    seed: Annotated[int, Field(ge=0), _Number] = 0
    """fixes the first weights, the deals and the sampled moves"""
    init: _AgentOrSpec | None = None
    """fine-tune this trained agent, with its shape and a lower default rate and entropy"""
    imitate: Annotated[str | tuple[str, ...] | None, BeforeValidator(_files)] = None
    """learn the moves in these data sets or files of records, in place of playing"""

    # The tables
    rules: Annotated[tuple[dict[str, Any], ...], BeforeValidator(_mixes)] = ({},)
    """one or more tables of options, in which a list mixes its values"""
    opponents: Annotated[tuple[_AgentOrSpec, ...], BeforeValidator(_listed)] = ()
    """agents to train against"""
    opponent_share: Share = 0.0
    """share of games in which one of `opponents` fills the other seats"""
    snapshot_share: Share = 0.0
    """share of games in which a past snapshot fills the other seats"""
    partners: Annotated[tuple[_AgentOrSpec, ...], BeforeValidator(_listed)] = ()
    """with teams, agents that fill the rest of the learner's team"""
    starts: Annotated[tuple[str, ...], BeforeValidator(_starts)] = ()
    """positions or unfinished records to begin games from"""
    start_share: Share = 1.0
    """share of games that begin from one of `starts`"""
    reward: Annotated[str | None, _Code] = None
    """your own reward, as module:function, in place of the payoff"""
    late_share: Annotated[float, Field(ge=0, lt=1), _Number] = 0.7
    """share of self-play games that start late, with ten cards or fewer in the stock"""
    stall_cost: Weight = 1e-3
    """a small penalty for dragging a game out, which keeps players from passing cards for ever"""

    # The network
    width: Size = 128
    """units in each layer of the trunk"""
    depth: Annotated[int, Field(ge=0, le=64), _Number] = 2
    """layers, of the trunk and of the cards"""
    move_width: Size = 64
    """units in each layer of the head that scores a move"""
    card_width: Annotated[int, Field(ge=0, le=512, multiple_of=32), _Number] = 32
    """numbers kept for each card, a multiple of 32; 0 for the flat network"""
    critic_width: Annotated[int, Field(ge=0, le=8192), _Number] = 64
    """units in each layer of the critic that sees the hidden cards; 0 for none"""
    network: Annotated[str | None, _Code] = None
    """your own network, as module:Name, in place of the built-in one; options follow commas"""

    # Learning
    algorithm: Annotated[str, _Code] = "ppo"
    """ppo, mmd, or your own as module:Name; options follow commas"""
    games: Annotated[int, Field(ge=1, le=2**18), _Number] = 1024
    """games played at once, over all ranks; by default more on many cores or a GPU"""
    rollout_steps: Annotated[int, Field(ge=1, le=1024), _Number] = 16
    """decisions in each game between updates"""
    keep: Annotated[float, Field(gt=0, le=1), _Number] = 0.3
    """share of turns that are learnt from"""
    keep_by: Annotated[Literal["size", "chance"], _Word] = "size"
    """size takes the largest advantages; chance draws turns at random, and weights them"""
    epochs: Count = 1
    """passes over each rollout"""
    minibatches: Count = 4
    """gradient steps in each pass"""
    optimizer: Annotated[Literal["shampoo", "muon", "adam"], _Word] = "shampoo"
    """shampoo or muon (for the matrices, with Adam for the rest), or adam"""
    learning_rate: Positive = 5e-3
    """at the start; it falls linearly to 0"""
    entropy: Weight = 0.1
    """weight of the entropy bonus at the start"""
    final_entropy: Weight = 0.03
    """and at the end; it falls geometrically, or linearly if either is 0"""
    gae_lambda: Share = 0.7
    """λ of the advantage estimate; nothing is discounted"""
    clip: Positive = 0.2
    """how far the probability ratio may leave 1"""
    value_weight: Weight = 1.0
    """weight of the value loss"""
    max_grad_norm: Positive = 0.5
    """gradients are scaled down to this norm"""

    # Hardware
    device: Annotated[Literal["cpu", "cuda"], _Word] = "cpu"
    """cpu or cuda"""
    precision: Annotated[Literal["auto", "bf16", "fp32"], _Word] = "auto"
    """bf16 or fp32; auto takes bf16 where the hardware has it"""
    threads: Annotated[int, Field(ge=1, le=1024), _Number] | None = None
    """cores for each process; by default OMP_NUM_THREADS, or all that it is given"""

    # Output
    checkpoint_steps: Count = 5_000_000
    """steps between checkpoints; one is also saved with each snapshot"""
    snapshots: Annotated[int, Field(ge=0, le=1000), _Number] = 8
    """copies of the weights to keep, spread evenly over the run"""
    eval_seconds: Positive = 10.0
    """seconds between measurements of strength; longer if they are slow"""
    eval_steps: Count | None = None
    """measure strength at every multiple of this many steps instead"""
    eval_exact: bool = False
    """also measure the exact exploitability, on a game that is small enough"""
    eval_deals: Annotated[int, Field(ge=0), _Number] = 500
    """deals in each measurement; 0 turns them off"""

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _noting_names(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        config = validate(given)
        vars(config).setdefault("_named", frozenset(getattr(given, "kwargs", None) or ()))
        return config

    def __post_init__(self) -> None:
        with located("rules"):
            _ = self.tables
        decks = {rules.deck_size for rules in self.tables}
        for name in _FOR_ONE_DECK:
            if len(decks) > 1 and getattr(self, name):
                raise ValueError(f"a run with {name} needs exactly one deck_size")
        if self.opponent_share + self.snapshot_share > 1:
            raise ValueError("opponent_share and snapshot_share add up to more than 1")
        if bool(self.opponents) != bool(self.opponent_share):
            raise ValueError("opponents and an opponent_share above 0 must be given together")
        if self.partners and not all(rules.teams for rules in self.tables):
            raise ValueError("partners need teams at every table, as in players=4, teams=True")
        if self.snapshot_share and not self.snapshots:
            raise ValueError("snapshot_share needs snapshots of 1 or more")
        if self.start_share != 1 and not self.starts:
            raise ValueError("start_share needs starts")
        if self.minibatches > max(turns := self.games * self.rollout_steps, 1024):
            raise ValueError(f"minibatches cannot outnumber the {turns:,} turns of a rollout")
        if self.games * self.rollout_steps > 2**24:
            raise ValueError(f"games × rollout_steps is limited to {2**24:,}")

    @functools.cached_property
    def tables(self) -> dict[Rules, float]:
        """Every rule set of the run, with its share of the games."""
        return shares_of(self.rules)

    @property
    def deck_size(self) -> int:
        """The largest in the run."""
        return max(rules.deck_size for rules in self.tables)

    def schedule(self, progress: float) -> tuple[float, float]:
        """The learning rate and the entropy weight at some point of the run.

        Args:
            progress: from 0 at its start to 1 at its end
        """
        first, last = self.entropy, self.final_entropy
        if first and last:
            entropy = first ** (1 - progress) * last**progress
        else:  # no geometric path leads to 0
            entropy = first + (last - first) * progress
        return self.learning_rate * (1 - progress), entropy

    @classmethod
    def load(cls, path: AnyPath) -> "TrainConfig":
        """Read a TOML recipe.

        Args:
            path: the file
        """
        return merged(_read_recipe(path))

    def replace(self, **settings: Any) -> "TrainConfig":
        """A copy with some settings changed. An option of the rules changes in every mix.

        Args:
            settings: new values, by the names of settings or of options of the rules
        """
        return merged(named_in(self), settings)

    def to_dict(self) -> dict[str, Any]:
        """Every setting as plain data. An agent that is an object appears as <its name>."""
        agents = {
            "init": None if self.init is None else _label(self.init),
            "opponents": tuple(map(_label, self.opponents)),
            "partners": tuple(map(_label, self.partners)),
        }
        return copy.deepcopy({name: getattr(self, name) for name in SETTINGS} | agents)

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """Like the constructor, with an error of one line."""
        try:
            return cls(**settings)
        except pydantic.ValidationError as errors:
            error = errors.errors()[0]
            cause = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if error["loc"]:
                cause = f"{error['loc'][0]} {cause}, not {error['input']!r}"
            raise ValueError(cause) from None


OTHER_PLAYERS = ("opponents", "partners")  # the settings that list agents
SETTINGS = tuple(field.name for field in dataclasses.fields(TrainConfig))


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers override earlier ones. Each names some settings, and some options of the rules.

    New rules replace the earlier options too, and a new budget the earlier one of either kind.
    """
    named: dict[str, Any] = {}
    for layer in layers:
        known_keys(layer, [*SETTINGS, *_RULE_OPTIONS], "setting")
        if "minutes" in layer and layer.get("steps") is not None:
            raise ValueError("give minutes or steps, not both")
        replaced = list(_RULE_OPTIONS) if "rules" in layer else []
        if "minutes" in layer or layer.get("steps"):
            replaced += ["minutes", "steps"]
        named = {name: named[name] for name in named if name not in replaced} | dict(layer)
    return named


def merged(*layers: Mapping[str, Any]) -> TrainConfig:
    """The config of `layered` settings. An option of the rules applies to every mix."""
    named = layered(*layers)
    if options := {name: named.pop(name) for name in _RULE_OPTIONS if name in named}:
        mixes = _mixes(named.get("rules", {}))
        for mix in mixes if "preset" in options else ():
            if isinstance(mix, dict) and "preset" not in mix and mix.keys() >= _SET_BY_PRESETS:
                raise ValueError("preset has no effect, since the rules name all that it would set")
        named["rules"] = [mix | options if isinstance(mix, dict) else mix for mix in mixes]
    return TrainConfig.from_dict(named)


def named_in(config: TrainConfig) -> dict[str, Any]:
    """The settings that a config was given, objects included, as a layer."""
    names = vars(config)["_named"] - {"minutes" if config.steps else "steps"}
    return {name: getattr(config, name) for name in SETTINGS if name in names}


def named_settings(
    config: TrainConfig | AnyPath | None, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """What a call of `train` names: in a TrainConfig or a recipe, and over that in keywords."""
    if isinstance(config, TrainConfig):
        return layered(named_in(config), keywords)
    return layered({} if config is None else _read_recipe(config), keywords)


def _read_recipe(path: AnyPath) -> dict[str, Any]:
    named = read_toml(path, holds_paths=True)
    with located(path):
        check_version(named, VERSION)
        named.pop("version", None)
        if named.pop("features", 2) != 2:  # a key of stored recipes
            advice = "features is not a setting, and a new network reads them all; delete it"
            warnings.warn(f"{path}: {advice}", stacklevel=1)
        merged(named)
    return named
