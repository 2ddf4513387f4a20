// Draws one frame of a game. It knows no rules: the server says what can be played.
import { cardElement, sorted } from "./cards.js";
import { $, counted, fill, make } from "./dom.js";
import { SIGNS, ending, teamOf } from "./words.js";

const PLACES = ["1st", "2nd", "3rd", "4th", "5th", "6th"];

// `near` is the seat at the bottom. The rest of `live` is how a running game adds its controls.
export function drawTable(frame, names, near, teams, live = {}) {
  const before = new Map(cardsShown().map((each) => [each.dataset.card, centre(each)]));
  const card = (each) => cardElement(each, frame.trump);
  const plate = (seat) => namePlate(frame, seat, names[seat], teams, live);

  const others = names.map((_, step) => (near + step) % names.length).slice(1);
  fill("others", others.map((seat) => {
    const hand = sorted(frame.hands[seat], frame.trump);
    const slots = hand.map((each) => make("span", { className: each ? "slot open" : "slot" }, card(each)));
    return make("div", { className: "seat" }, plate(seat), live.seatButton?.(seat), make("div", { className: "fan" }, slots));
  }));
  drawPiles(frame);
  drawBout(frame);
  fill("result", frame.ending && [make("div", { className: "ending" }, ending(frame, names, live.you)), ...(live.result ?? [])]);
  fill("hand", sorted(frame.hands[near], frame.trump).map(live.handCard ?? card));
  $("hand").style.setProperty("--cards", frame.hands[near].length);
  fill("me", plate(near));
  glide(before, frame.recent.at(-1)?.[0]);
}

function namePlate(frame, seat, name, teams, { you = null, note }) {
  const held = frame.hands[seat].length;
  const placed = frame.places && frame.hands.length > 2 && !held;
  const facts = [placed ? `${PLACES[frame.places[seat]]} out` : frame.roles[seat], held && counted(held, "card"), note?.(seat)];
  const partner = you !== null && you !== seat && you % 2 === seat % 2;
  const plate = make(
    "div",
    { className: "plate", id: `plate-${seat}` },
    make("b", {}, name),
    make("small", {}, teams && make("span", { className: `team team-${seat % 2}` }, partner ? "your partner" : teamOf(seat)), facts.filter(Boolean).join(" · ")),
  );
  plate.classList.toggle("moving", seat === frame.to_move);
  return plate;
}

function drawPiles({ trump, face_up, stock_size, discards }) {
  fill("stock",
    make("div", { className: "pile" }, face_up && cardElement(face_up, trump), stock_size > 1 && cardElement(null)),
    make("strong", {}, `trump ${SIGNS[trump]}`),
    make("span", {}, `${stock_size} in stock`),
  );
  fill("discards",
    make("div", { className: "pile" }, Array.from({ length: Math.min(discards, 3) }, () => cardElement(null))),
    `${discards} gone`,
  );
}

function drawBout(frame) {
  const over = !frame.attacks.length;
  const [attacks, beats] = over ? frame.last_bout : [frame.attacks, frame.beats];
  const laid = (each) => {
    const element = cardElement(each, frame.trump);
    if (over) delete element.dataset.card; // it has moved on; this is its trace
    return element;
  };
  $("bout").classList.toggle("over", over && !frame.ending);
  fill("bout", attacks.map((attack, index) => make("div", { className: "pair" }, laid(attack), beats[index] && laid(beats[index]))));
  if (frame.roles[frame.to_move] === "defender") {
    const target = $("bout").children[beats.length];
    target.firstChild.classList.add("target");
    $("bout").scrollTo(target.offsetLeft, target.offsetTop - 6);
  }
}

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
