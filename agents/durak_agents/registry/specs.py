"""An agent's spec, such as "pimc,worlds=400", taken apart once."""

import functools
from pathlib import Path

from durak_agents.model import SHIPPED
from durak_agents.util.folders import LATEST
from durak_agents.util.imports import IMPORT_PATH, is_in_memory
from durak_agents.util.options import exists, joined, split
from durak_env.util.checks import unknown
from durak_env.util.files import user_path

ALIASES = {"ppo": "ppo-v3"}  # an alias moves on; a version never does
BUILT_IN = ("random", "lowest", "tactician", "pimc", "ppo", "search")  # the weakest first
_STORED_SEARCHES = {f"search-v{number}": f"ppo-v{number}" for number in (1, 2, 3)}  # in old files
_NAMED = (*BUILT_IN, *SHIPPED)
_OF_DELIVERY = "parallel", "retries", "timeout", "transcripts"  # options that change no answer


class Spec:
    """A name, and options after commas. Algorithms and data sets are named in this way too."""

    def __init__(self, text: str) -> None:
        self.text = text = text.strip()
        name, options = (text, {}) if text.startswith("exec:") else split(text)
        if name.partition(",")[0].lower() in _NAMED and "," in name and not exists(name):
            raise ValueError(f"{text}: options have the form name=value, as in pimc,worlds=400")
        self.name, self.options = name, options
        self.is_retired = name.lower() in _STORED_SEARCHES
        if self.is_retired:
            kept = {
                k: v for k, v in self.options.items() if k not in ("rollouts", "depth", "nodes")
            }
            self.name, self.options = "search", {"policy": _STORED_SEARCHES[name.lower()]} | kept

    @functools.cached_property
    def kind(self) -> str:
        """One of "built-in", "exec", "chat", "file" and "code"; or empty, for none of them."""
        if self.name.startswith(("exec:", "chat:")):
            return self.name[:4]
        if self.name.lower() in _NAMED:
            return "built-in"
        if self.name and user_path(self.name).exists():
            return "file"
        return "code" if IMPORT_PATH.fullmatch(self.name) or is_in_memory(self.name) else ""

    @property
    def argument(self) -> str:
        """The command of `exec:`, or the model of `chat:`."""
        return self.name[5:].strip()

    @functools.cached_property
    def policy(self) -> "Spec | None":
        """What a search is over."""
        if self.name.lower() != "search":
            return None
        network = f",network={self.options['network']}" if "network" in self.options else ""
        return Spec(f"{self.options.get('policy', ALIASES['ppo'])}{network}")

    @property
    def label(self) -> str:
        """What results call the agent."""
        if self.is_retired:
            return self.pinned
        return self.text.lower() if self.kind == "built-in" and not self.options else self.text

    @property
    def pinned(self) -> str:
        """Its text, with each alias replaced by the version that it means today."""
        if self.kind != "built-in":
            return self.text
        options, name = self.options, self.name.lower()
        if self.policy:
            options = options | {"policy": Spec(str(options.get("policy", "ppo"))).pinned}
        return joined(ALIASES.get(name, name), options)

    @property
    def identity(self) -> str:
        """What of it decides the agent's play."""
        spec, idle = Spec(self.pinned), _OF_DELIVERY if self.kind == "chat" else ()
        return joined(spec.name, {k: v for k, v in sorted(spec.options.items()) if k not in idle})

    @property
    def code(self) -> list[str]:
        """Each `module:Name` that loading it would import."""
        if self.policy:
            return self.policy.code
        if self.kind == "code":
            return [self.name]
        return [str(self.options["network"])] if "network" in self.options else []

    @property
    def needs_import(self) -> bool:
        """Whether loading it would run a user's code, or ask a server."""
        return bool(self.code) or (self.policy or self).kind in ("exec", "chat")

    def check(self) -> None:
        """Refuse it unless it means exactly one agent."""
        if self.policy:
            self.policy.check()
        name = self.name
        if self.kind == "built-in" and Path(name, LATEST).is_file():
            version = ALIASES.get(name.lower())
            raise ValueError(
                f"{name} is both a built-in agent and a run's folder; write ./{name} for your run; "
                f"for the built-in agent, {f'write {version}' if version else 'rename the folder'}"
            )
        if not self.kind and (Path(name).suffix or len(Path(name).parts) > 1):
            raise ValueError(f"{name}: there is no such checkpoint or run folder")
        if not self.kind:
            others = "(or give a path, module:Name, exec:COMMAND or chat:MODEL)"
            raise ValueError(f"{unknown('agent', name, _NAMED)} {others}")
