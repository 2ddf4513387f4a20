"""Reading the move in a language model's answer.

A wrong reading costs a game, and a refusal only one more question. So no prose is interpreted:
the move must stand alone, or in a fixed form at the very end.
"""

import contextlib
import json
import re

from durak_env.notation.moves import Move

_THINK = "(?:think|thinking|thought|reasoning)"
_REASONING_START = re.compile(rf"[<\[◁]{_THINK}[>\]▷]|<\|channel\|?>", re.IGNORECASE)
_REASONING_END = re.compile(rf"[<\[◁]/{_THINK}[>\]▷]|<channel\|>|<\|channel\|>final", re.IGNORECASE)
_FENCE = re.compile(r"^ *```\w*\r?$", re.MULTILINE)
# Only markup that cannot change a meaning: what strikes a move out, or lists it as one of several
# options, stays and so makes the line unreadable.
_MARKUP = re.compile(
    r"""
    ^\#+ | ^-{3,} | (?!^\*\ )[*_`]
    | </?(?:answer|move|b|strong|i|em|code|p)> | <\|\w+\|>
    | \\(?:text(?:bf|tt)?|math(?:rm|bf))\b | \\[][(),;\ ] | [${}]
    """,
    re.VERBOSE,
)
_LABELS = re.compile(r"(?:(?:move ?:|final answer ?:|\\boxed) ?)*+", re.IGNORECASE)
_LONGEST_MOVE = 100  # characters, in any spelling


def move_in(answer: str) -> Move:
    """The move that `answer` gives, legal or not. The ValueError says how to answer."""
    text = _FENCE.sub("", _REASONING_END.split(answer)[-1]).strip()
    if not _REASONING_START.search(text) and (move := _json_move(text) or _last_line_move(text)):
        return move
    raise ValueError(
        'the answer must end with a line that holds only "Move:" and exactly one legal move'
    )


def _json_move(text: str) -> Move | None:
    """The "move" of the object that ends the text, if none of its other values is a move."""
    try:
        pairs = json.loads(text[text.rfind("\n{") + 1 :], object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return None
    if not isinstance(pairs, tuple):
        return None
    moves = [(key.lower(), _move(value)) for key, value in pairs]
    named = [(key, move) for key, move in moves if move or key == "move"]
    return named[0][1] if [key for key, _ in named] == ["move"] else None


def _last_line_move(text: str) -> Move | None:
    """The move after the last line's label. A text of one line needs no label."""
    lines = [" ".join(_MARKUP.sub(" ", line.strip()).split()) for line in text.splitlines()]
    *earlier, last = [line for line in lines if line] or [""]
    unlabelled = _LABELS.sub("", last, count=1)
    return None if earlier and unlabelled == last else _move(unlabelled)


def _move(text: object) -> Move | None:
    if isinstance(text, str) and len(text) <= _LONGEST_MOVE:
        words = re.sub(r"\\(club|diamond|heart|spade)suit", r" \1s", text)
        with contextlib.suppress(ValueError):
            return Move(words.rstrip(".!").strip("\"'“”‘’ "))
    return None
