"""A bot that is a program of its own: durak match "exec:python examples/protocol_bot.py" lowest"""

import json
import sys


def choose(view):
    """The cheapest card, but no trump where it could pass; otherwise take or pass."""
    moves = [move for move in view["legal"] if " " in move]  # such as "beat 9D"
    if "pass" in view["legal"]:
        moves = [move for move in moves if move[-1] != view["trump"]]

    def price(move):
        return move[-1] == view["trump"], "23456789TJQKA".index(move[-2])

    return min(moves, key=price, default=view["legal"][-1])


for line in sys.stdin:
    request = json.loads(line)
    answer = {"protocol": 1} if request["type"] == "hello" else {"move": choose(request)}
    print(json.dumps(answer), flush=True)
