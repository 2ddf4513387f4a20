// A room in which this browser has no seat: take a free one, or ask the table for a held one.
import { go, readAddress } from "./address.js";
import { $, button, capital, fill, make, showScreen } from "./dom.js";
import { keep, thisBrowser } from "./memory.js";
import { ask, attempt } from "./requests.js";
import { betweenPresses } from "./taps.js";
import { namesOf, seatLabel } from "./words.js";

const sayOfDoor = (text) => fill("door-error", capital(text));

const LOOK_MILLISECONDS = 2000;

// The list of seats follows the room for as long as this screen shows.
export async function showDoor(code, signal) {
  const look = () => ask(`rooms/${encodeURIComponent(code)}`, signal);
  let door = await look();
  showScreen("door", { title: `Join room ${code}`, place: `room ${code}`, table: door.table });
  fill("asking");
  sayOfDoor("");
  drawDoor(code, door);
  const timer = setInterval(async () => {
    const before = JSON.stringify(door);
    door = await look().catch(() => door); // a press says what is wrong
    if (!signal.aborted && JSON.stringify(door) !== before) betweenPresses(() => drawDoor(code, door));
  }, LOOK_MILLISECONDS);
  signal.addEventListener("abort", () => clearInterval(timer));
}

function drawDoor(code, { seats, free, teams, table }) {
  const names = namesOf(seats);
  const join = (seat) => attempt(async () => {
    // Not dropped on leaving, or the lobby would not list a seat that has been taken.
    enter(code, await ask(`rooms/${code}/join`, AbortSignal.timeout(20000), { name: $("guest").value, seat, ...thisBrowser() }));
  }, sayOfDoor);
  const claim = (seat, isNew) => attempt(async (errand) => {
    const newcomer = isNew ? $("guest").value : null;
    fill("asking", `Asking the table for ${names[seat]}'s seat. If it is still open on another device, agree there, or close it.`);
    enter(code, await ask(`rooms/${code}/claim`, errand, { seat, newcomer, ...thisBrowser() }).finally(() => errand.aborted || fill("asking")));
  }, sayOfDoor);

  fill("door-title", free.length ? "Join the game" : "Every seat is taken");
  fill("door-rules", capital(table));
  const unattended = seats.map(({ name, away, bot, abandoned }) => Boolean(name && (away || bot || abandoned)));
  fill("door-seats", seats.map(({ name }, seat) => {
    const offer = name ? button("This is my seat", claim(seat)) : free.length > 1 && free.includes(seat) && button("Sit here", join(seat));
    return make("li", {}, make("span", {}, make("small", {}, seatLabel(seat, teams)), names[seat]), unattended[seat] && button("Take over", claim(seat, true)), offer);
  }));
  $("newcomer").hidden = !free.length && !unattended.includes(true);
  $("take-seat").hidden = $("take-seat").disabled = !free.length;
  $("knock").onsubmit = join(null);
}

function enter(code, { token }) {
  keep(code, token);
  if (readAddress().code === code) go(code, { replace: true });
}
