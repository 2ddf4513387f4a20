// The lobby, and which screen the address asks for: #CODE is a room.
import { $, attempt, fill, make, post, showScreen } from "./dom.js";
import { openReview } from "./review.js";
import { enterRoom, keepToken, leaveRoom } from "./room.js";
import { cardElement } from "./table.js";

const setup = await (await fetch("api/setup")).json();
const CHOICES = { deck_size: [24, 36, 52], throw_in: ["all", "neighbours"] };
const choices = (values, chosen) => values.map((value) => new Option(value, value, false, value === chosen));

function route() {
  leaveRoom();
  const code = location.hash.replace(/[^a-z]/gi, "").toUpperCase();
  code ? enterRoom(code) : showScreen("lobby");
}

async function createRoom(rules, seats) {
  const { code, token } = await post("rooms", { rules, seats, name: $("name").value });
  keepToken(code, token);
  location.hash = code;
}

function drawSeats() {
  const before = [...$("seat-choices").querySelectorAll("select")].map((each) => each.value);
  fill("seat-choices", Array.from({ length: $("players").value }, (_, seat) => {
    const chosen = before[seat] ?? (seat ? setup.default : "person");
    const select = make("select", { id: `seat-${seat}` }, choices(["person", ...setup.bots], chosen));
    return make("label", { className: "field" }, `Seat ${seat + 1}`, select);
  }));
}

function drawOptions() {
  const { players, ...options } = setup.presets[$("preset").value];
  fill("options", Object.entries(options).map(([name, value]) => {
    const control = name in CHOICES ? make("select", { name }, choices(CHOICES[name], value))
      : make("input", typeof value === "boolean" ? { name, type: "checkbox", checked: value } : { name, type: "number", value, min: 1 });
    return make("label", {}, setup.options[name].replace(/^whether /, "").replace(/^./, (c) => c.toUpperCase()), control);
  }));
}

function chosenRules() {
  const controls = [...$("options").querySelectorAll("[name]")];
  return Object.fromEntries(controls.map(({ name, type, checked, value }) =>
    [name, type === "checkbox" ? checked : isNaN(value) ? value : Number(value)]));
}

fill("fan", ["7D", "7C", "AS"].map((card) => cardElement(card, "S")));
fill("quick", `Play against ${setup.default}`);
fill("preset", choices(Object.keys(setup.presets)));
fill("players", choices([2, 3, 4, 5, 6]));
drawSeats();
drawOptions();
for (const field of [$("name"), $("guest")]) {
  field.value = localStorage.getItem("durak-name") ?? "";
  field.oninput = () => localStorage.setItem("durak-name", ($("name").value = $("guest").value = field.value));
}
$("players").onchange = drawSeats;
$("preset").onchange = drawOptions;
$("quick").onclick = attempt(() => createRoom({}, ["person", setup.default]));
$("create").onsubmit = attempt(() =>
  createRoom(chosenRules(), [...$("seat-choices").querySelectorAll("select")].map((each) => each.value)));
$("join").onsubmit = attempt(() => (location.hash = $("code").value.split("#").at(-1).trim()));
$("upload").onchange = attempt(async () => {
  const [file] = $("upload").files;
  try {
    if (file) await openReview(file, 0, route);
  } finally {
    $("upload").value = "";
  }
});
$("home").onclick = () => location.hash || route();
addEventListener("hashchange", route);
route();
