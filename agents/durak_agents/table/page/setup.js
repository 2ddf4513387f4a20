// The form that sets up a table.
import { go } from "./address.js";
import { $, capital, fill, make } from "./dom.js";
import { keep, thisBrowser } from "./memory.js";
import { ask, attempt } from "./requests.js";
import { seatLabel } from "./words.js";

let setup;
const houseRules = {}; // the options that the player has changed, which outlast a change of preset
const choices = (values, chosen) => values.map((value) => new Option(value, value, false, value === chosen));
const seatChoices = () => [...$("seat-choices").querySelectorAll("select")].map((each) => each.value);
const term = (name, meaning) => [make("dt", {}, name), make("dd", {}, meaning)];

export async function loadSetup(signal) {
  if (setup) return;
  setup = await ask("setup", signal);
  fill("quick", `Play against ${setup.default}`);
  fill("preset", choices(Object.keys(setup.presets)));
  fill("about-presets", Object.entries(setup.about_presets).flatMap(([name, about]) => term(name, about)));
  const bots = [...new Set([...Object.keys(setup.about_bots), ...setup.bots])]; // the weakest first
  fill("about-bots", bots.flatMap((name) => term(name, setup.about_bots[name] ?? "Added by whoever runs this server.")),
    term("default bot", `${setup.default} where it can play the rules, or else the next that can.`));
  drawSeats();
  drawOptions();
}

function drawSeats() {
  const [before, teams] = [seatChoices(), $("teams").checked];
  fill("seat-choices", Array.from({ length: $("players").value }, (_, seat) => {
    const select = make("select", { id: `seat-${seat}` }, choices(["person"]), new Option("default bot", ""), choices(setup.bots));
    select.value = before[seat] ?? (seat ? "" : "person");
    return make("label", { className: "field" }, seatLabel(seat, teams), select);
  }));
}

function drawOptions() {
  const rules = { ...setup.presets[$("preset").value], ...houseRules };
  fill("options", Object.entries(setup.labels).map(([name, label]) => make("label", {}, label, control(name, rules[name]))));
  fill("preset-meaning", setup.about_presets[$("preset").value]);
  countChanges();
}

function control(name, value) {
  if (name in setup.choices) return make("select", { name }, choices(setup.choices[name], value));
  return make("input", typeof value === "boolean" ? { name, type: "checkbox", checked: value } : { name, type: "number", value, min: 1 });
}

function countChanges() {
  const { elements } = $("create");
  for (const name of ["show_trump", "first_bout_transfer"]) elements[name].parentNode.hidden = !elements.transfers.checked;
  const changed = Object.keys(houseRules).filter((name) => !elements[name]?.parentNode.hidden).length;
  fill("changes", changed && ` (${changed} changed)`);
  $("reset").hidden = !changed;
}

async function createRoom(signal, room) {
  const { code, token } = await ask("rooms", signal, { name: $("name").value, ...room, ...thisBrowser() });
  keep(code, token);
  go(code);
}

// The rules' own messages name options as programs do, and a network's tell how to train another.
function sayOfTable(text) {
  const labelled = text.replace(/\b[a-z]+(_[a-z]+)+\b/g, (name) => (name in setup.labels ? `“${setup.labels[name]}”` : name));
  fill("create-error", capital(labelled.replace(/; train one.*/, "; choose another bot")));
}

$("options").oninput = ({ target: { name, type, checked, value } }) => {
  houseRules[name] = type === "checkbox" ? checked : value === "" || isNaN(value) ? value : Number(value);
  if (houseRules[name] === setup.presets[$("preset").value][name]) delete houseRules[name];
  countChanges();
};
$("reset").onclick = () => {
  for (const name in houseRules) delete houseRules[name];
  drawOptions();
};
$("teams").onchange = () => {
  if ($("teams").checked) $("players").value = $("players").value > 4 ? 6 : 4;
  drawSeats();
};
$("players").onchange = () => {
  $("teams").checked &&= ["4", "6"].includes($("players").value);
  drawSeats();
};
$("preset").onchange = drawOptions;
$("create").oninput = () => sayOfTable("");
$("quick").onclick = attempt((signal) => createRoom(signal, { rules: {}, seats: ["person", null] }));
$("create").onsubmit = attempt((signal) => createRoom(signal, {
  rules: { preset: $("preset").value, teams: $("teams").checked, ...houseRules },
  seats: seatChoices().map((who) => who || null),
  durak_defends: $("custom").checked,
}), sayOfTable);
