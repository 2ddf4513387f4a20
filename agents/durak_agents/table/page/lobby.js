// The first screen: your running games, and joining by a code.
import { codeIn, go } from "./address.js";
import { cardElement } from "./cards.js";
import { $, capital, fill, make, showScreen } from "./dom.js";
import { forget, keep, recall, roomCodes } from "./memory.js";
import { ask, attempt, dropErrand } from "./requests.js";
import { loadSetup } from "./setup.js";
import "./upload.js";
import { namesOf } from "./words.js";

export async function showLobby(signal) {
  await loadSetup(signal);
  showScreen("lobby");
  const rooms = (await Promise.all(roomCodes().map((code) => roomLink(code, signal)))).filter(Boolean);
  if (signal.aborted) return;
  fill("rooms", rooms);
  $("running").hidden = !rooms.length;
}

async function roomLink(code, signal) {
  try {
    const { seats, table } = await ask(`rooms/${code}`, signal);
    const about = make("small", {}, `${namesOf(seats).join(", ")} · ${table}`);
    return make("li", {}, make("a", { href: `#${code}`, className: "button" }, `Back to room ${code}`, about));
  } catch (error) {
    if (error.status === 400) forget(code);
  }
}

const sayOfCode = (text) => fill("code-error", capital(text));
const lookUp = (signal) => ask(`rooms/${encodeURIComponent(codeIn($("code").value))}`, signal);
const checkCode = attempt(lookUp, sayOfCode);

$("code").oninput = () => {
  dropErrand();
  sayOfCode("");
  if (codeIn($("code").value).length >= 6) checkCode();
};
$("join").onsubmit = attempt(async (signal) => {
  await lookUp(signal);
  go(codeIn($("code").value));
}, sayOfCode);

fill("fan", ["7D", "7C", "AS"].map((card) => cardElement(card, "S")));
for (const field of [$("name"), $("guest")]) {
  field.value = recall("name") ?? "";
  field.oninput = () => keep("name", ($("name").value = $("guest").value = field.value));
}
