// The review's graph: each side's chance of losing, move by move.
import { $, fill, make, percent } from "./dom.js";

const COLOURS = ["#f2c14e", "#8fd0ff", "#ff9b8f", "#8ff0b4", "#d5b3ff", "#ffffff"];
const [WIDTH, HEIGHT, LEFT, RIGHT] = [300, 130, 42, 294]; // in the graph's viewBox

function shape(tag, attributes, text = "") {
  const element = document.createElementNS($("graph").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(text);
  return element;
}

// `sides` has a name for each of the first seats: all of them, or one of each team.
export function drawGraph(frames, now, sides, onPick) {
  const last = Math.max(frames.length - 1, 1);
  const x = (index) => LEFT + ((RIGHT - LEFT) * index) / last;
  const y = (chance) => HEIGHT - 10 - (HEIGHT - 20) * chance;
  fill("graph",
    [0, 0.5, 1].flatMap((level) => [
      shape("line", { x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level), stroke: "#fff2" }),
      shape("text", { x: LEFT - 3, y: y(level) + 4, "text-anchor": "end" }, percent(level)),
    ]),
    shape("line", { x1: x(now), x2: x(now), y1: 0, y2: HEIGHT, stroke: "#fff8" }),
    sides.map((_, seat) => {
      const points = frames.map(({ chances }, index) => `${x(index)},${y(chances[seat])}`);
      return shape("polyline", { points: points.join(" "), fill: "none", stroke: COLOURS[seat], "stroke-width": 1.5 });
    }),
    frames.map(({ mistake, chances, to_move }, index) =>
      mistake && shape("circle", { cx: x(index), cy: y(chances[to_move]), r: 3, fill: "#ff5b4a" })),
  );
  $("graph").onclick = ({ clientX }) => {
    const box = $("graph").getBoundingClientRect();
    onPick(Math.round(((((clientX - box.x) / box.width) * WIDTH - LEFT) / (RIGHT - LEFT)) * last));
  };
  drawLegend(frames[now].chances, sides);
}

function drawLegend(chances, sides) {
  const draw = sides.reduce((rest, _, seat) => rest - chances[seat], 1);
  fill("legend",
    sides.map((name, seat) => {
      const item = make("li", {}, `${name} ${percent(chances[seat])}`);
      item.style.color = COLOURS[seat];
      return item;
    }),
    draw >= 0.005 && make("li", {}, `nobody ${percent(draw)}`),
  );
}
