// Draws one frame of a game. It knows no rules: the server says what can be played.
import { $, fill, make } from "./dom.js";

const SIGNS = { C: "♣\ufe0e", D: "♦\ufe0e", H: "♥\ufe0e", S: "♠\ufe0e" };
const SUITS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANKS = { T: "10", J: "jack", Q: "queen", K: "king", A: "ace" };
const COURTS = { J: "♞\ufe0e", Q: "♛\ufe0e", K: "♚\ufe0e" };
const rankOf = (card) => (card[0] === "T" ? "10" : card[0]);

// The server's sentence with suit signs for letters, and names for seat numbers.
export const spoken = (text, names = []) =>
  text
    .replace(/\b[2-9TJQKA][CDHS]\b/g, (card) => rankOf(card) + SIGNS[card[1]])
    .replace(/rank T\b/g, "rank 10")
    .replace(/seat (\d)/g, (words, seat) => names[seat] ?? words);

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

// `near` is the seat at the bottom. `handCard` and `extra` let a live game add its controls.
export function drawTable(frame, names, near, { handCard, extra, notes = [] } = {}) {
  const before = new Map(cardsShown().map((each) => [each.dataset.card, centre(each)]));
  const card = (each) => cardElement(each, frame.trump);
  const plate = (seat) => {
    const held = frame.hands[seat].length;
    const facts = [frame.roles[seat], held && `${held} card${held > 1 ? "s" : ""}`, notes[seat]];
    return make(
      "div",
      { className: `plate${seat === frame.to_move ? " moving" : ""}`, id: `plate-${seat}` },
      make("b", {}, names[seat]),
      make("small", {}, facts.filter(Boolean).join(" · ")),
    );
  };

  const others = names.map((_, step) => (near + step) % names.length).slice(1);
  fill("others", others.map((seat) => {
    const hand = frame.hands[seat];
    const slots = hand.map((each) => make("span", { className: "slot" }, card(each)));
    const fan = make("div", { className: hand.some(Boolean) ? "fan open" : "fan" }, slots);
    return make("div", { className: "seat" }, plate(seat), fan, extra?.(seat));
  }));
  fill("stock",
    make("div", { className: "pile" }, frame.face_up && card(frame.face_up), frame.stock_size > 1 && card(null)),
    make("strong", {}, `trump ${SIGNS[frame.trump]}`),
    `${frame.stock_size} in stock`,
  );
  fill("discards",
    make("div", { className: "pile" }, Array.from({ length: Math.min(frame.discards, 3) }, () => card(null))),
    `${frame.discards} gone`,
  );
  const [attacks, beats] = frame.attacks.length ? [frame.attacks, frame.beats] : frame.last_bout;
  const laid = (each) => {
    const element = card(each);
    if (!frame.attacks.length) delete element.dataset.card; // it has moved on; this is its trace
    return element;
  };
  $("bout").classList.toggle("over", !frame.attacks.length);
  fill("bout",
    attacks.map((attack, index) => make("div", { className: "pair" }, laid(attack), beats[index] && laid(beats[index]))),
    frame.ending && make("div", { className: "ending" }, spoken(frame.ending, names)),
  );
  if (frame.roles[frame.to_move] === "defender") $("bout").children[frame.beats.length].firstChild.classList.add("target");
  fill("hand", frame.hands[near].map(handCard ?? card));
  $("hand").classList.toggle("crowded", frame.hands[near].length > 7);
  fill("me", plate(near));
  glide(before, frame.recent.at(-1)?.[0]);
}

const VERBS = { attack: "attacks with", beat: "beats with", transfer: "transfers with", show: "shows a trump", take: "takes", pass: "passes" };
export const deed = (name, move) => `${name} ${spoken(move.replace(/\w+/, (kind) => VERBS[kind]))}`;
export const lastMoves = (frame, names) => frame.recent.slice(-3).map(([seat, move]) => deed(names[seat], move)).join(" · ");

// Players of one name are told apart by their seats.
export const distinct = (names) =>
  names.map((name, seat) => (names.indexOf(name) === names.lastIndexOf(name) ? name : `${name} ${seat + 1}`));

const cardsShown = () => [...$("felt").querySelectorAll("[data-card]")];

function centre(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

// Cards slide from where they were: or from their player, or from the stock.
function glide(before, lastMover) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const element of cardsShown()) {
    const source = (element.closest("#bout") && $(`plate-${lastMover}`)) || $("stock");
    const [[x0, y0], [x1, y1]] = [before.get(element.dataset.card) ?? centre(source), centre(element)];
    if (Math.hypot(x0 - x1, y0 - y1) > 30) {
      const from = { translate: `${x0 - x1}px ${y0 - y1}px`, offset: 0 };
      element.animate([from], { duration: 280, easing: "ease-out" });
    }
  }
}
