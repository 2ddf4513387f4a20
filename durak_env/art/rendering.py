"""The render modes that both environments share."""

import warnings
from typing import Any

import numpy as np

from durak_env.game.public import Public
from durak_env.util.checks import one_of

RENDERING: dict[str, Any] = {"render_modes": ["human", "ansi", "rgb_array"], "render_fps": 2}


class Renderer:
    """`ansi` is text and `rgb_array` a picture. `human` is a window, or text without a display."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDERING["render_modes"])
        self._window: Any = None

    def render(self, shown: Public) -> Any:
        if self.mode == "ansi":
            return str(shown)
        if self.mode == "rgb_array":
            return np.array(shown.picture())
        if self.mode is None:
            warnings.warn("render() needs a render_mode, given when making the env", stacklevel=3)
        else:
            self._show(shown)
        return None

    def close(self) -> None:
        if self._window:
            from matplotlib import pyplot

            pyplot.close(self._window.figure)
            self._window = None

    def _show(self, shown: Public) -> None:
        from matplotlib import pyplot
        from matplotlib.backends import registry

        if registry.backend_registry.resolve_backend(pyplot.get_backend())[1] is None:
            print(shown, end="\n\n")
            return
        if not self._window:
            axes = pyplot.figure("Durak", figsize=(9.6, 6)).add_axes((0, 0, 1, 1), frameon=False)
            self._window = axes.imshow(shown.picture())
        self._window.set_data(shown.picture())
        pyplot.pause(1 / RENDERING["render_fps"])
