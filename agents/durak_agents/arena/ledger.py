"""The finished matches of a league, each in a file of its own, so that the league can go on."""

import hashlib
import json
import warnings
from pathlib import Path

from durak_agents.arena.matches import MatchResult
from durak_env.util.files import writing

FORMAT = "durak-match-1"


class Ledger:
    """A match is filed under all that its result depends on: `conditions`, and its two agents."""

    def __init__(self, folder: Path, conditions: object) -> None:
        self._folder, self._conditions = folder / "matches", conditions
        self._folder.mkdir(parents=True, exist_ok=True)

    def save(self, agents: object, result: MatchResult) -> None:
        with writing(self._path(agents)) as file:
            file.write(
                json.dumps(result.to_dict() | {"outcomes": result.outcomes.tolist()}).encode()
            )

    def find(self, agents: object) -> MatchResult | None:
        path = self._path(agents)
        try:
            return MatchResult.from_dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError):
            warnings.warn(f"{path} is damaged, so that match is played again", stacklevel=1)
            return None

    def _path(self, agents: object) -> Path:
        key = json.dumps([FORMAT, self._conditions, agents]).encode()
        return self._folder / f"{hashlib.sha256(key).hexdigest()[:20]}.json"
