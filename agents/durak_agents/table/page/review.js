// Stepping through a record with all hands open.
import { $, button, download, fill, make, percent, post, showScreen, toast } from "./dom.js";
import { deed, distinct, drawTable, lastMoves, spoken } from "./table.js";

const COLOURS = ["#f2c14e", "#8fd0ff", "#ff9b8f", "#8ff0b4", "#d5b3ff", "#ffffff"];
let review, names, near;

export async function openReview(record, seat, onLeave) {
  toast("Looking through the game…", 60000);
  review = await post("review", record);
  toast("");
  near = seat;
  names = distinct(review.frames[0].hands.map((_, each) => review.names[each] ?? "Seat"));
  showScreen("play", `review · ${review.rules}`);
  $("review").hidden = false;
  $("moment").max = review.frames.length - 1;
  $("leave").onclick = onLeave;
  const mistakes = review.frames.flatMap((frame, index) =>
    frame.verdict?.mistake ? [button(`Move ${index + 1}: ${describeMistake(frame)}`, () => go(index))] : []);
  const verdicts = review.frames.filter((frame) => frame.verdict);
  const solved = verdicts.filter(({ verdict }) => !Object.values(verdict.values).includes("unknown"));
  const scope = verdicts.length
    ? `${mistakes.length} found. The solver settled ${solved.length} of ${verdicts.length} decisions.`
    : "This game had no two-player endgame to solve.";
  fill("mistakes", scope, mistakes);
  fill("tries", `${review.tries} playouts a move`);
  go(0);
}

function describeMistake({ to_move, move, verdict: { values } }) {
  const best = Object.values(values).includes("win") ? "win" : "draw";
  const better = Object.keys(values).find((each) => values[each] === best);
  return `${names[to_move]} chose ${spoken(move)}, a ${values[move]}; ${spoken(better)} was a ${best}.`;
}

function go(wanted) {
  const index = Math.max(0, Math.min(wanted, review.frames.length - 1));
  const frame = review.frames[index];
  $("moment").value = index;
  drawTable(frame, names, near);
  const next = frame.move && `Move ${index + 1}: ${deed(names[frame.to_move], frame.move)}`;
  fill("prompt", next, make("small", {}, lastMoves(frame, names)));
  fill("actions");
  fill("legend", names.map((name, seat) => {
    const item = make("li", {}, `${name} ${percent(frame.chances[seat])}`);
    item.style.color = COLOURS[seat];
    return item;
  }));
  fill("opinion", review.adviser ? `What ${review.adviser} would play` : "No trained policy knows this deck");
  const moves = Object.keys({ ...frame.advice, ...frame.verdict?.values });
  fill("moves", moves.sort((a, b) => frame.advice[b] - frame.advice[a]).map((move) => {
    const notes = [frame.verdict?.values[move], move in frame.advice && percent(frame.advice[move])];
    const item = make("li", { className: move === frame.move ? "played" : "" },
      spoken(move), make("span", {}, notes.filter(Boolean).join(" · ")));
    item.style.setProperty("--share", percent(frame.advice[move] ?? 0));
    return item;
  }));
  drawGraph(index);
}

function drawGraph(now) {
  const shape = (tag, attributes, text = "") => {
    const element = document.createElementNS($("graph").namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(text);
    return element;
  };
  const x = (index) => 30 + (264 * index) / Math.max(review.frames.length - 1, 1);
  const y = (chance) => 122 - 114 * chance;
  fill("graph",
    [0, 0.5, 1].flatMap((level) => [
      shape("line", { x1: 30, x2: 294, y1: y(level), y2: y(level), stroke: "#fff2" }),
      shape("text", { x: 27, y: y(level) + 3, "text-anchor": "end" }, percent(level)),
    ]),
    shape("line", { x1: x(now), x2: x(now), y1: 0, y2: 130, stroke: "#fff8" }),
    names.map((_, seat) => {
      const points = review.frames.map((frame, index) => `${x(index)},${y(frame.chances[seat])}`);
      return shape("polyline", { points: points.join(" "), fill: "none", stroke: COLOURS[seat], "stroke-width": 1.5 });
    }),
    review.frames.map(({ verdict, chances, to_move }, index) =>
      verdict?.mistake && shape("circle", { cx: x(index), cy: y(chances[to_move]), r: 3, fill: "#ff5b4a" })),
  );
}

const step = (by) => go(Number($("moment").value) + by);
$("back").onclick = () => step(-1);
$("forward").onclick = () => step(1);
$("moment").oninput = () => step(0);
$("download").onclick = () => download(review.record);
$("graph").onclick = ({ clientX }) => {
  const { x, width } = $("graph").getBoundingClientRect();
  go(Math.round(((((clientX - x) / width) * 300 - 30) / 264) * (review.frames.length - 1)));
};
addEventListener("keydown", ({ key, target }) => {
  const by = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (by && !$("review").hidden && target !== $("moment")) step(by);
});
