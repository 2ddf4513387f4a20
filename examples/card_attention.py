"""A trunk in which the cards in play attend to each other, with the built-in head for moves.

durak train --network examples.card_attention:CardAttention,heads=2 --out runs/attention
durak match runs/attention,network=examples.card_attention:CardAttention lowest
"""

from torch import nn

from durak_agents import MoveScorer, Output


class CardAttention(MoveScorer):
    reads = ("features", "cards")

    def __init__(self, shape, heads=2, size=32):
        super().__init__(shape)
        self.heads, self.embed = heads, nn.Linear(32, size)
        self.ask, self.answer = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.summary = nn.Linear(size, shape.width)
        self.played = nn.Linear(size, shape.move_width, bias=False)

    def forward(self, seen):
        cards = self.embed(seen.cards / 16).relu()  # (cards, size)
        padded, mask = seen.pad_cards(self.ask(cards))  # (decisions, most cards, 3 * size)
        queries, keys, values = padded.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = queries @ keys.mT / queries.shape[3] ** 0.5
        heard = scores.masked_fill(~mask[:, None, None], -1e4).softmax(3) @ values
        cards = cards + self.answer(seen.unpad_cards(heard.transpose(1, 2)).flatten(1)).relu()

        trunk = self.trunk(seen) + self.summary(seen.pad_cards(cards)[0].sum(1) / 16)
        moves = self.context(trunk)[seen.owners] + self.move(seen.moves)
        moves = (moves + self.played(seen.of_played_cards(cards))).relu()
        logits = self.score(self.mix(moves).relu())
        return Output(logits[:, 0], self.value(trunk)[:, 0], {"trunk": trunk})
