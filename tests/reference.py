"""The rules a second time, slow and plain, straight from docs/rules.md. It shares no code."""

RANKS = "23456789TJQKA"
SUITS = "CDHS"


class ReferenceGame:
    def __init__(self, rules, deck, leader=None):
        n, full = rules.players, rules.hand_size
        self.rules = rules
        self.hands = [list(deck[seat : full * n : n]) for seat in range(n)]
        self.stock = list(deck[full * n :])
        self.trump = deck[-1][1]
        self.known = set() if self.stock else {deck[-1]}
        self.discards = []
        self.bouts = 0
        self.over = self.truncated = False
        self.durak, self.losers, self.places = None, (), None
        self.went_out = {}  # seat: bout
        dealt = deck[: full * n]
        candidates = [card for card in dealt if card[1] == self.trump] or dealt
        lowest = min(candidates, key=lambda card: (RANKS.index(card[0]), SUITS.index(card[1])))
        holder = next(seat for seat in range(n) if lowest in self.hands[seat])
        self.begin_bout(holder if leader is None else leader)

    def team(self, seat):
        return seat % 2 if self.rules.teams else seat

    def clockwise(self, start):
        return [(start + step) % self.rules.players for step in range(self.rules.players)]

    def next_holder(self, seat):
        opponents = [s for s in self.clockwise(seat) if self.team(s) != self.team(seat)]
        return next((other for other in opponents if self.hands[other]), None)

    def begin_bout(self, leader):
        self.opener = self.attacker = self.to_move = leader
        self.defender = self.next_holder(leader)
        self.attacks, self.beats, self.passed = [], [], set()
        self.taking = self.shown = False
        self.stage = "lead"

    def within_cap(self, more):
        cap = self.rules.attack_limit
        if self.bouts == 0:
            cap = min(cap, self.rules.first_bout_limit)
        return len(self.attacks) + more <= cap

    def room(self, seat, more):
        unbeaten = len(self.attacks) - len(self.beats)
        return self.within_cap(more) and unbeaten + more <= len(self.hands[seat])

    def refusal(self, move):
        """The first reason against a move, or None if it is legal."""
        kind, _, card = move.partition(" ")
        if self.over:
            return "game_over"
        allowed = {"lead": ["attack"], "defend": ["beat", "transfer", "show", "take"]}
        if kind not in allowed.get(self.stage, ["attack", "pass"]):
            return "wrong_role"
        if kind in ("take", "pass"):
            return None
        if kind in ("transfer", "show"):
            return self.transfer_refusal(kind, card)
        if card not in self.hands[self.to_move]:
            return "card_not_held"
        if kind == "attack":
            ranks = [other[0] for other in self.attacks + self.beats]
            return None if self.stage == "lead" or card[0] in ranks else "rank_mismatch"
        target = self.attacks[len(self.beats)]
        if card[1] == target[1]:
            return None if RANKS.index(card[0]) > RANKS.index(target[0]) else "too_weak"
        return None if card[1] == self.trump else "too_weak"

    def transfer_refusal(self, kind, card):
        rules, rank = self.rules, self.attacks[len(self.beats)][0]
        more, card = (1, card) if kind == "transfer" else (0, rank + self.trump)
        receiver = self.next_holder(self.defender)
        faults = {
            "rule_off": not rules.transfers or (kind == "show" and not rules.show_trump),
            "card_not_held": card not in self.hands[self.defender],
            "first_bout": self.bouts == 0 and not rules.first_bout_transfer,
            "already_beaten": self.beats,
            "rank_mismatch": card[0] != rank,
            "already_shown": kind == "show" and self.shown,
            "limit_reached": not self.within_cap(more),
            "receiver_short": receiver is None or not self.room(receiver, more),
        }
        return next((reason for reason, applies in faults.items() if applies), None)

    def play(self, move):
        kind, _, card = move.partition(" ")
        seat = self.to_move
        if card:
            self.hands[seat].remove(card)
            self.known.discard(card)
            (self.beats if kind == "beat" else self.attacks).append(card)
        if kind == "show":
            self.shown = True
            self.known.add(self.attacks[0][0] + self.trump)
        if kind in ("transfer", "show"):
            self.attacker, self.defender = seat, self.next_holder(seat)
        if kind in ("beat", "take"):
            self.passed = set()
            self.taking = kind == "take"
        if kind == "pass" and self.stage == "throw in":
            self.passed.add(seat)

        leading = kind == "attack" and self.stage in ("lead", "lead more")
        if (
            leading
            and self.rules.multi_card_lead
            and self.hands[seat]
            and self.room(self.defender, 1)
        ):
            self.stage = "lead more"
        elif len(self.attacks) > len(self.beats) and not self.taking:
            self.stage, self.to_move = "defend", self.defender
        else:
            self.offer()

    def offer(self):
        seats = [
            seat
            for seat in self.clockwise(self.attacker)
            if self.team(seat) != self.team(self.defender)
            and self.hands[seat]
            and seat not in self.passed
        ]
        if self.rules.throw_in == "neighbours":
            seats = [s for s in seats if s in (self.attacker, self.next_holder(self.defender))]
        if seats and self.room(self.defender, 1):
            self.stage, self.to_move = "throw in", seats[0]
        else:
            self.end_bout()

    def end_bout(self):
        defender, table = self.defender, self.attacks + self.beats
        if self.taking:
            self.hands[defender] += table
            self.known.update(table)
        else:
            self.discards += table
        for seat in [*(s for s in self.clockwise(self.opener) if s != defender), defender]:
            while self.stock and len(self.hands[seat]) < self.rules.hand_size:
                self.hands[seat].append(self.stock.pop(0))
                if not self.stock:
                    self.known.add(self.hands[seat][-1])
        self.bouts += 1
        holders = [seat for seat, hand in enumerate(self.hands) if hand]
        seats, teams = range(self.rules.players), {self.team(seat) for seat in holders}
        for seat in set(seats) - set(holders):
            self.went_out.setdefault(seat, self.bouts)
        if len(teams) > 1 and self.bouts < self.rules.max_bouts:
            side = [s for s in self.clockwise(defender) if self.team(s) == self.team(defender)]
            heirs = [] if self.taking else [seat for seat in side if self.hands[seat]]
            self.begin_bout(heirs[0] if heirs else self.next_holder(defender))
            return
        self.over, self.truncated = True, len(teams) > 1
        if len(teams) == 1:
            self.durak, self.losers = holders[0], tuple(s for s in seats if self.team(s) in teams)
        bouts = [self.went_out.get(seat, self.bouts + 1) for seat in seats]
        self.places = tuple(sum(other < bout for other in bouts) for bout in bouts)
        self.attacks, self.beats, self.passed, self.taking = [], [], set(), False
        self.to_move = self.opener = self.attacker = self.defender = None
