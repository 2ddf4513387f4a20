// A room in which this browser has a seat: the connection to it, and who is there.
import { go } from "./address.js";
import { connect } from "./connection.js";
import { Controls } from "./controls.js";
import { $, button, counted, download, fill, make, setTitle, showNotice, showScreen, toast } from "./dom.js";
import { forget, keep, recall } from "./memory.js";
import { ask, attempt, dropErrand } from "./requests.js";
import { drawTable } from "./table.js";
import { betweenPresses, moveFocusTo } from "./taps.js";
import { openRecord } from "./upload.js";
import { distinct, listed, namesOf, seatLabel, spoken, teamOf } from "./words.js";

let code, token, connection, state, shown;
let eager = false; // this tab has asked for another game, and so goes to it when it is dealt
const controls = new Controls(send, draw);

// Leaves any other room. A room that is not `visible` keeps its seat warm behind a review.
export function sitIn(room, visible) {
  if (room !== code) {
    connection?.hangUp();
    [code, token, state, eager] = [room, room && recall(room), null, false];
    connection = code && connect(code, token, !visible, receive, showStatus);
    controls.reset();
    showStatus(true);
  }
  shown = Boolean(code && visible);
  if (shown && !state) showNotice(`Room ${code}`, `connecting to room ${code}…`, "");
  draw();
}

// The seat is then free for a newcomer. True unless the player thinks better of it.
export async function giveUpSeat(room, signal) {
  if (!confirm(`Give up your seat in room ${room}? A bot or a newcomer will take it.`)) return false;
  await ask(`rooms/${room}/leave`, signal, { token: recall(room) });
  forget(room);
  return true;
}

function send(message) {
  const sent = connection.send(message);
  toast(sent ? "" : "there is no connection; try again when it is back");
  return sent;
}

function showStatus(heard) {
  $("status").hidden = heard;
  document.body.classList.toggle("cut-off", !heard);
}

function receive(message) {
  if (message.type === "closed") return leave(message);
  controls.answered();
  if (message.type === "refused") return toast(spoken(message.text, namesOf(state?.seats ?? [])));
  const dealt = state?.ending && !message.ending;
  state = message;
  const follow = dealt && eager && !shown;
  if (dealt) {
    eager = false;
    dropErrand();
  }
  if (follow) go(code);
  else betweenPresses(draw);
}

function leave({ text, no_seat, left }) {
  const [room, wasShown] = [code, shown];
  if (no_seat && recall(room) === token) forget(room);
  sitIn(null);
  if (wasShown) go(no_seat && !left ? room : "", { replace: true });
  toast(text, 8000);
}

// The keyboard stays on the button that it was on, though that is made anew. After a move it goes
// to the card that has taken the place of the last one it was on.
let lastCard = 0;
function draw() {
  const focused = document.activeElement;
  const [{ key }, inPlay] = [focused.dataset, focused.closest("#hand, #actions, #felt[tabindex]:focus")];
  if (focused.closest("#hand")) lastCard = [...$("hand").children].indexOf(focused);
  controls.state = shown && state?.hands ? state : null;
  drawClaims();
  drawNews();
  if (shown && state) drawRoom();
  const same = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (same) same.focus();
  else if (inPlay) moveFocusTo($("hand").children[lastCard] ?? $("hand").lastChild ?? $("felt"));
}

function drawRoom() {
  const title = !state.hands ? "Waiting for friends" : state.ending ? (askers().length ? "Another game?" : "Game over") : state.legal ? "Your move" : `Room ${code}`;
  showScreen(state.hands ? "play" : "waiting", { as: "room", title, place: `room ${code}`, table: state.table });
  $("hints-switch").hidden = !state.can_hint;
  $("hints").checked = state.hints;
  $("hints-on").hidden = !state.hints && !state.hinted;
  fill("hints-on", state.hints ? "Hints are on" : "Hints were used");
  $("last-game").hidden = !state.games_played;
  $("durak-defends").checked = state.durak_defends;
  fill("score", score());
  $("seat-options").hidden = state.you === null;
  if (document.activeElement !== $("rename")) $("rename").value = state.seats[state.you]?.name ?? "";
  if (state.hands) drawGame();
  else drawWaiting();
}

// A game that is over is shown as it ended, though a seat may have changed hands since.
function drawGame() {
  const { seats, you, teams } = state;
  const names = distinct(seats.map(({ former, name, bot }) => former || name || bot));
  const live = { you: seats[you]?.former ? null : you, handCard: (card) => controls.card(card), seatButton, note, result: state.ending ? result() : [] };
  drawTable(state, names, you ?? 0, teams, live);
  controls.draw(names);
}

function drawWaiting() {
  const names = namesOf(state.seats);
  fill("room-code", code);
  $("link").value = new URL(`#${code}`, location.href);
  $("local").hidden = !/^(localhost|127\.|\[::1])/.test(location.hostname);
  fill("guests", names.map((name, seat) =>
    make("li", {}, make("span", {}, make("small", {}, seatLabel(seat, state.teams)), name, make("small", {}, waitingNote(seat))), seatButton(seat))));
}

const waitingNote = (seat) => note(seat) || (state.seats[seat].bot && "a bot");

function drawClaims() {
  const answer = (seat, on) => () => send({ type: "grant", seat, on });
  fill("claims", state?.claims.map(({ seat, newcomer }) => {
    const whose = seat === state.you ? "your" : `${state.seats[seat].name}'s`;
    const who = newcomer === null ? "Somebody on another device" : newcomer ? `${newcomer}, a newcomer,` : "A newcomer";
    return make("div", {}, `${who} asks for ${whose} seat, and will see its cards.`,
      button("Give the seat", answer(seat, true), "primary", `give ${seat}`), button("Refuse", answer(seat, false), "", `refuse ${seat}`));
  }));
}

// Who waits for this player's word on another game.
const askers = () => (state.seats[state.you]?.again ? [] : namesOf(state.seats).filter((_, seat) => state.seats[seat].again));

// What a player who is reading a review must know of the room.
function drawNews() {
  const [text, label, action] = (!shown && state?.hands && state.you !== null && news()) || [];
  fill("news", text && [make("span", {}, text), button(label, action, "primary", "news")]);
  if (state && document.body.dataset.as === "review") setTitle(text ?? "Review");
}

function news() {
  const back = () => go(code);
  if (askers().length) return [`${listed(askers())} would like another game.`, "Play again", playAgain];
  if (state.seats[state.you].bot) return ["Your seat was given to a bot.", "Take my seat back", () => send({ type: "return" }) && back()];
  if (!state.ending) return [state.legal ? "It is your move." : "A game is being played.", "To the table", back];
}

function playAgain() {
  dropErrand();
  eager = send({ type: "again" });
}

function seatButton(seat) {
  const { abandoned, may_be_freed, bot } = state.seats[seat];
  const offer = (text, type) => button(text, () => send({ type, seat }), "", `${type} ${seat}`);
  if (seat === state.you) return bot && !state.hands && offer("Take my seat back", "return");
  const [replace, free] = [abandoned && offer("Let a bot play", "replace"), may_be_freed && offer("Free the seat", "free")];
  return state.hands ? replace || free : [replace, free];
}

function note(seat) {
  const { name, former, bot, away, again } = state.seats[seat];
  const now = name && bot ? `${bot} plays` : away ? "away" : again && "wants another";
  return [former && `${name || bot} sits here now`, now].filter(Boolean).join(" · ");
}

function score() {
  const sides = state.teams ? [0, 1].map(teamOf) : namesOf(state.seats);
  const losses = sides.map((name, seat) => `${name} lost ${state.teams ? state.team_losses[seat] : state.seats[seat].losses}`);
  if (!state.teams) losses.push(...state.departed.map(([name, count]) => `${name}, who has left, lost ${count}`));
  return state.games_played && `After ${counted(state.games_played, "game")}: ${losses.join(" · ")}`;
}

// These lie beyond the cards in play, where no tap that was meant for a move can land.
function result() {
  const again = state.seats[state.you]?.again ? "Waiting for the others…" : "Play again";
  const buttons = [
    button(again, playAgain, "primary", "again"),
    button("Review", review),
    button("Download", save),
  ];
  return [make("p", {}, score()), make("div", { className: "buttons" }, buttons)];
}

const record = async (signal) => (await ask(`rooms/${code}/record`, signal, { token })).record;
const review = attempt(async (signal) => openRecord(signal, await record(signal), code, state.you ?? 0));
const save = attempt(async (signal) => download(await record(signal)));

$("review-last").onclick = review;
$("save-last").onclick = save;
$("hints").onchange = () => {
  const on = $("hints").checked;
  if (send({ type: "hints", on }) && on) toast("A percentage is how often the bot would make that move.");
};
$("durak-defends").onchange = () => send({ type: "durak_defends", on: $("durak-defends").checked });
$("rename").onkeydown = ({ key }) => {
  if (key === "Escape") $("rename").value = state.seats[state.you].name;
};
$("rename").onchange = () => {
  if ($("rename").value === state.seats[state.you].name) return;
  keep("name", ($("name").value = $("guest").value = $("rename").value));
  send({ type: "rename", name: $("rename").value });
};
$("give-up").onclick = attempt((signal) => giveUpSeat(code, signal));
$("sort").addEventListener("change", draw);
$("copy").onclick = () => ($("link").select(), document.execCommand("copy"), toast("Copied."));
