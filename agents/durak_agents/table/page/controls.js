// Making a move: the hand's cards, the buttons, the prompt and the keys.
import { cardElement } from "./cards.js";
import { $, button, capital, fill, make, percent, toast } from "./dom.js";
import { lastMoves, moveWords, spoken } from "./words.js";

const WORDS = { take: "Take", pass: "Pass", show: "Show the trump", beat: "Beat", transfer: "Transfer" };
const LONG_HAND = 18; // cards, above which a small screen draws them smaller
const KEYS = { KeyT: "take", KeyP: "pass", KeyS: "show" };

export class Controls {
  state = null; // the room's, while its game is on the screen
  #asked = {}; // the card whose move is still to be chosen, and in which turn
  #names = [];
  #sent = false; // a move is on its way

  constructor(send, redraw) {
    Object.assign(this, { send, redraw });
    addEventListener("keydown", (event) => this.#press(event));
  }

  reset() {
    [this.#asked, this.#sent] = [{}, false];
  }

  answered() {
    this.#sent = false;
  }

  draw(names) {
    const { state } = this;
    this.#names = names;
    fill("prompt", this.#prompt(), make("small", {}, lastMoves(state, this.#names)));
    fill("actions", this.#actions());
    $("hand").classList.toggle("hinted", state.hints);
    $("hand").classList.toggle("long", $("hand").children.length > LONG_HAND);
    $("felt").dataset.turn = state.turn;
  }

  card(card) {
    const { state } = this;
    const [element, moves] = [cardElement(card, state.trump, "button"), this.#movesWith(card)];
    element.dataset.key = card;
    if (state.legal) element.classList.add(moves.length ? "playable" : "idle");
    element.classList.toggle("chosen", card === this.#chosen);
    element.append(this.#share(moves.filter((move) => move !== "show")) || "");
    element.onclick = () => {
      if (!moves.length) return toast(spoken(state.refusals?.[card] ?? "it is not your turn", this.#names));
      if (moves.length === 1 && !state.cautions[card]) return this.#play(moves[0]);
      this.#ask(card);
      $("actions").firstChild.focus();
    };
    return element;
  }

  get #chosen() {
    return this.state.legal && this.#asked.turn === this.state.turn ? this.#asked.card : null;
  }

  #ask(card) {
    this.#asked = { card, turn: this.state.turn };
    toast("");
    this.redraw();
  }

  #play(move) {
    this.#sent ||= this.send({ type: "move", move, turn: this.state.turn });
  }

  #movesWith(card) {
    return this.state.legal?.filter((move) => move.endsWith(card) || (move === "show" && card === this.state.to_show)) ?? [];
  }

  #share(moves) {
    const { advice = {} } = this.state;
    const known = moves.filter((move) => move in advice);
    return known.length > 0 && make("span", { className: "share" }, percent(known.reduce((sum, move) => sum + advice[move], 0)));
  }

  #prompt() {
    const { ending, losers, seats, you, teams, legal, advice = {}, to_move, cautions, attacks, beats } = this.state;
    if (seats[you]?.bot) return "Your seat was given to a bot.";
    if (seats[you]?.former) return "You play from the next game.";
    if (ending) return you !== null && !teams && losers.length && !losers.includes(you) && "You got away!";
    if (!legal) {
      const odds = Object.entries(advice).sort((a, b) => b[1] - a[1]).slice(0, 4);
      return [`${this.#names[to_move]} to move`, ...odds.map(([move, p]) => `${moveWords(move)} ${percent(p)}`)].join(" · ");
    }
    const shows = this.#chosen === this.state.to_show;
    if (cautions[this.#chosen]) return capital(spoken(`${cautions[this.#chosen]}. ${shows ? "Beat with it, or show it?" : "Beat with it?"}`, this.#names));
    if (this.#chosen) return spoken(`${this.#chosen} can ${shows ? "beat, transfer or be shown" : "beat or transfer"}. Which?`);
    if (legal.includes("take")) return spoken(`Answer ${attacks[beats.length]}, or take.`);
    if (legal.length === 1 && legal[0] === "pass") return "You have nothing to add.";
    return legal.includes("pass") ? "Add a card, or pass." : "Your lead.";
  }

  #actions() {
    const { seats, you, ending, legal = [] } = this.state;
    if (seats[you]?.bot && !ending) return button("Take my seat back", () => this.send({ type: "return" }), "primary");
    const moves = this.#chosen ? this.#movesWith(this.#chosen) : legal.filter((move) => move in WORDS);
    const buttons = moves.map((move) => {
      const element = button(WORDS[move.split(" ")[0]], () => this.#play(move), "primary", move);
      element.dataset.move = move;
      element.append(this.#share([move]) || "");
      return element;
    });
    return [...buttons, this.#chosen && button("Cancel", () => this.#ask(null))];
  }

  #press({ key, code, repeat, target, ctrlKey, metaKey, altKey }) {
    if (!this.state || ctrlKey || metaKey || altKey || target.matches("select, #rename")) return;
    if (code in KEYS && !repeat && !this.state.ending) {
      // The server names the rule against a move that is forbidden.
      if (this.state.legal) this.#play(KEYS[code]);
      else toast("it is not your turn");
    }
    if (key === "Escape") this.#ask(null);
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (step) {
      const stops = [...$("hand").children, ...$("actions").children, ...$("result").querySelectorAll("button")];
      const here = stops.indexOf(document.activeElement);
      stops.at(here < 0 ? Math.min(step, 0) : (here + step) % stops.length)?.focus();
    }
  }
}
