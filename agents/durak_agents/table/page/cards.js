// A card on the screen, and the order of a hand.
import { $, make } from "./dom.js";
import { keep, recall } from "./memory.js";
import { SIGNS, rankOf } from "./words.js";

const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANKS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const COURTS = { J: "♞\ufe0e", Q: "♛\ufe0e", K: "♚\ufe0e" };

export function cardElement(card, trump, tag = "span") {
  if (!card) return make("span", { className: "card back" });
  const [rank, suit] = card;
  const element = make(
    tag,
    { className: "card", ariaLabel: `${RANKS[rank] ?? rank} of ${SUITS[suit]}${suit === trump ? ", trump" : ""}` },
    make("span", { className: "index" }, `${rankOf(card)}\n${SIGNS[suit]}`),
    COURTS[rank] && make("span", { className: "court" }, COURTS[rank]),
    make("span", { className: "pip" }, SIGNS[suit]),
  );
  if (tag === "span") element.role = "img";
  element.classList.toggle("red", "DH".includes(suit));
  element.classList.toggle("trump", suit === trump);
  element.dataset.card = card;
  return element;
}

// The server sends a hand by rank, trumps last. By suit, the colours alternate.
export function sorted(hand, trump) {
  if ($("sort").value === "rank") return hand;
  const place = (card) => (card ? "CDSHCDSH".indexOf(card[1], "CDSH".indexOf(trump) + 1) : 8);
  return [...hand].sort((a, b) => place(a) - place(b));
}

$("sort").value = recall("sort") ?? "rank";
$("sort").addEventListener("change", () => keep("sort", $("sort").value));
