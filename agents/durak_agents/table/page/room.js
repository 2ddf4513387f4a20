// A live game: the connection to the room, and the player's controls.
import { $, attempt, button, download, fill, make, percent, post, showScreen, toast } from "./dom.js";
import { openReview } from "./review.js";
import { cardElement, distinct, drawTable, lastMoves, spoken } from "./table.js";

const WORDS = { take: "Take", pass: "Pass", show: "Show the trump", beat: "Beat with", transfer: "Transfer with" };
let socket, code, state, asked, reviewing;

export const keepToken = (room, token) => localStorage.setItem(`durak-${room}`, token);
const token = () => localStorage.getItem(`durak-${code}`);
const send = (message) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
const play = (move) => send({ type: "move", move, turn: state.turn });
const names = () => distinct(state.seats.map(({ name, bot }) => name || bot));

export function leaveRoom() {
  const old = socket;
  socket = state = null;
  reviewing = false;
  old?.close();
}

export function enterRoom(room) {
  code = room;
  if (!token()) return showScreen("door", `room ${code}`);
  const address = new URL(`api/rooms/${code}`, location.href.replace(/^http/, "ws"));
  const mine = (socket = new WebSocket(address));
  mine.onopen = () => send(token());
  mine.onclose = () => {
    if (socket !== mine) return;
    toast("The connection was lost. Trying again…");
    setTimeout(() => socket === mine && enterRoom(room), 1500);
  };
  mine.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (socket !== mine) return;
    if (message.type === "state") {
      if (message.turn !== state?.turn) asked = null;
      state = message;
      reviewing &&= Boolean(state.ending);
      return reviewing || draw();
    }
    toast(spoken(message.text, state ? names() : []), message.type === "closed" ? 15000 : 5000);
    if (message.no_seat) localStorage.removeItem(`durak-${code}`);
    if (message.type === "closed") location.hash = "";
  };
}

function draw() {
  const focused = document.activeElement;
  showScreen(state.hands ? "play" : "waiting", `room ${code} · ${state.rules}`);
  $("hints-switch").hidden = !state.can_hint;
  $("hints").checked = state.hints;
  $("hints-on").hidden = !state.hinted;
  fill("hints-on", state.hints ? "Hints are on" : "Hints were used");
  if (!state.hands) return drawWaiting();

  const notes = state.seats.map(({ name, bot, away, again }) => (name && bot ? `${bot} plays` : away ? "away" : again && "wants another"));
  const ending = state.ending && state.durak === state.you && state.you !== null ? "You are the durak" : state.ending;
  drawTable({ ...state, ending }, names(), state.you ?? 0, { handCard, extra: replaceButton, notes });
  fill("prompt", prompt(), make("small", {}, lastMoves(state, names())));
  fill("actions", actions());
  $("felt").dataset.turn = state.turn;
  document.title = state.legal ? "Your move · Durak" : "Durak";
  if (focused === $("hints") || focused.dataset.card) {
    (focused.isConnected ? focused : $("hand").querySelector(`[data-card="${focused.dataset.card}"]`))?.focus();
  }
}

function drawWaiting() {
  fill("room-code", code);
  $("link").value = location.href;
  $("local").hidden = !/^(localhost|127\.|\[::1])/.test(location.hostname);
  fill("guests", state.seats.map(({ open }, seat) =>
    make("li", {}, open ? "An open seat" : names()[seat], replaceButton(seat))));
}

const replaceButton = (seat) =>
  state.seats[seat].abandoned && button("Let a bot play", () => send({ type: "replace", seat }));

const movesWith = (card) => state.legal?.filter((move) => move.endsWith(card)) ?? [];

function share(moves) {
  const known = moves.filter((move) => move in (state.advice ?? {}));
  const total = known.reduce((sum, move) => sum + state.advice[move], 0);
  return known.length > 0 && make("span", { className: "share" }, percent(total));
}

function handCard(card) {
  const [element, moves] = [cardElement(card, state.trump, "button"), movesWith(card)];
  if (state.legal) element.classList.add(moves.length ? "playable" : "idle");
  element.classList.toggle("chosen", card === asked);
  element.append(share(moves) || "");
  element.onclick = () => {
    toast("");
    if (moves.length === 1) return play(moves[0]);
    if (!moves.length) return toast(spoken(state.refusals?.[card] ?? "it is not your turn", names()));
    asked = card;
    draw();
    $("actions").firstChild.focus();
  };
  return element;
}

function prompt() {
  if (state.ending) return state.you === null || [null, state.you].includes(state.durak) ? "" : "You got away!";
  if (!state.legal) {
    const odds = Object.entries(state.advice ?? {}).sort((a, b) => b[1] - a[1]).slice(0, 4);
    return [`${names()[state.to_move]} to move`, ...odds.map(([move, p]) => `${spoken(move)} ${percent(p)}`)].join(" · ");
  }
  if (asked) return spoken(`${asked} can beat or transfer. Which?`);
  if (state.legal.includes("take")) return spoken(`Answer ${state.attacks[state.beats.length]}, or take.`);
  if (state.legal.length === 1 && state.legal[0] === "pass") return "You have nothing to add.";
  return state.legal.includes("pass") ? "Add a card, or pass." : "Your lead.";
}

function actions() {
  if (state.ending) {
    const record = async () => (await post(`rooms/${code}/record`, { token: token() })).record;
    const review = attempt(async () => {
      await openReview(new Blob([await record()]), state.you ?? 0, () => ((reviewing = false), draw()));
      reviewing = true;
    });
    return [
      button(state.seats[state.you]?.again ? "Waiting for the others…" : "Play again", () => send({ type: "again" }), "primary"),
      button("Review", review),
      button("Download", attempt(async () => download(await record()))),
    ];
  }
  if (state.seats[state.you]?.bot) return button("Take my seat back", () => enterRoom(code), "primary");
  const moves = asked ? movesWith(asked) : (state.legal ?? []).filter((move) => move in WORDS);
  const buttons = moves.map((move) => {
    const element = button(spoken(move.replace(/\w+/, (kind) => WORDS[kind])), () => play(move), "primary");
    element.dataset.move = move;
    element.append(share([move]) || "");
    return element;
  });
  return [...buttons, asked && button("Cancel", () => ((asked = null), draw()))];
}

$("hints").onchange = () => send({ type: "hints", on: $("hints").checked });
$("copy").onclick = () => ($("link").select(), document.execCommand("copy"), toast("Copied."));
$("knock").onsubmit = attempt(async () => {
  if (token()) return;
  keepToken(code, (await post(`rooms/${code}/join`, { name: $("guest").value })).token);
  enterRoom(code);
});

// Arrows walk over the cards and buttons; T, P and S are take, pass and show.
addEventListener("keydown", ({ key, code: physical, ctrlKey, metaKey, altKey }) => {
  if (!state?.hands || reviewing || ctrlKey || metaKey || altKey) return;
  const move = { KeyT: "take", KeyP: "pass", KeyS: "show" }[physical];
  if (state.legal?.includes(move)) play(move);
  if (key === "Escape") (asked = null), draw();
  const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (step) {
    const stops = [...$("hand").children, ...$("actions").children];
    const here = stops.indexOf(document.activeElement);
    stops.at(here < 0 ? Math.min(step, 0) : (here + step) % stops.length)?.focus();
  }
});
