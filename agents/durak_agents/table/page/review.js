// Stepping through a record with all hands open.
import { go, reviewAddress } from "./address.js";
import { $, button, counted, download, fill, make, percent, showNotice, showScreen } from "./dom.js";
import { drawGraph } from "./graph.js";
import { ask } from "./requests.js";
import { drawTable } from "./table.js";
import { deed, distinct, lastMoves, moveWords, teamOf } from "./words.js";

let review, names;
const open = () => document.body.dataset.as === "review";

export async function showReview(code, key, seat, signal) {
  showNotice("Review", "looking through the game…", code);
  review = await ask(`reviews/${key}`, signal);
  names = distinct(review.frames[0].hands.map((_, each) => review.names[each] ?? "Seat"));
  showScreen("play", { as: "review", title: "Review", place: "review", table: review.table });
  fill("near", names.map((name, each) => new Option(name, each, false, each === seat)));
  $("near").onchange = () => {
    history.replaceState(null, "", `#${reviewAddress(code, key, Number($("near").value))}`);
    drawMistakes();
    step(0);
  };
  $("moment").max = review.frames.length - 1;
  $("leave").onclick = () => go(code);
  const margin = Math.round(98 / Math.sqrt(review.tries)); // of a 95% interval round 50%
  fill("tries", `With the real hands, if every seat were played from there on by ${review.played_by}, which is not best play. From ${review.tries} playouts a move (±${margin} points). A red dot is a costly move.`);
  fill("opinion", `How often ${review.adviser} plays it`);
  fill("actions");
  drawMistakes();
  show(0);
}

const LISTED = 5; // for each seat
const RESULTS = { win: "wins", draw: "draws", loss: "loses" };

function drawMistakes() {
  const mistakes = review.frames.flatMap((frame, index) => (frame.mistake ? [{ ...frame, index }] : []));
  mistakes.sort((a, b) => b.mistake.cost - a.mistake.cost);
  const near = Number($("near").value);
  const look = (index) => () => (show(index), $("felt").scrollIntoView({ block: "nearest" }));
  fill("mistakes", names.map((_, steps) => {
    const seat = (near + steps) % names.length;
    const own = mistakes.filter(({ to_move }) => to_move === seat);
    if (!own.length) return make("p", {}, `${names[seat]}: no move that was clearly costly`);
    const rest = own.length > LISTED ? `, of which these are the ${LISTED} worst` : "";
    const listed = own.slice(0, LISTED).map((each) => button(describeMistake(each), look(each.index)));
    return make("details", { open: !steps }, make("summary", {}, `${names[seat]}: ${counted(own.length, "costly move")}${rest}`), listed);
  }));
  const hurried = review.unjudged ? ` There was no time for ${counted(review.unjudged, "choice")}.` : "";
  fill("judged", `Judged only by what that player could know, with ${review.judge} playing on. A cost of 10 points turns a 30% chance of losing into 40%.${hurried}`);
}

function describeMistake({ index, move, values, mistake: { better, cost, margin } }) {
  const points = (share) => Math.round(100 * share);
  const price = margin === null
    ? `With best play that ${RESULTS[values[move]]}, while to ${moveWords(better)} ${RESULTS[values[better]]}.`
    : `That cost ${points(cost)} points (±${Math.max(points(margin), 1)}); it was better to ${moveWords(better)}.`;
  return `Move ${index + 1}: chose to ${moveWords(move)}. ${price}`;
}

function show(wanted) {
  const index = Math.max(0, Math.min(wanted, review.frames.length - 1));
  const frame = review.frames[index];
  $("moment").value = index;
  drawTable(frame, names, Number($("near").value), review.teams);
  const next = frame.move && `Move ${index + 1}: ${deed(names[frame.to_move], frame.move)}`;
  fill("prompt", next, make("small", {}, lastMoves(frame, names)));
  const moves = Object.keys({ ...frame.advice, ...frame.values });
  $("choices").hidden = !moves.length;
  $("outcome").hidden = !frame.values;
  $("opinion").hidden = !review.adviser;
  const unknown = Object.values(frame.values ?? {}).includes("unknown");
  fill("choices-key", moves.length && "The row with the gold outline is the move that was played.",
    unknown && " “Unknown” means that there were too many ways to play on for the computer to try them all.");
  fill("chooser", `${names[frame.to_move]} could`);
  fill("moves", moves.sort((a, b) => frame.advice[b] - frame.advice[a]).map((move) => {
    const cells = [moveWords(move), frame.values?.[move], review.adviser && percent(frame.advice[move])];
    const row = make("tr", { className: move === frame.move ? "played" : "" }, cells.map((text) => text && make("td", {}, text)));
    row.style.setProperty("--share", percent(frame.advice[move] ?? 0));
    return row;
  }));
  drawGraph(review.frames, index, review.teams ? [0, 1].map(teamOf) : names, show);
}

const step = (by) => show(Number($("moment").value) + by);
$("back").onclick = () => step(-1);
$("forward").onclick = () => step(1);
$("moment").oninput = () => step(0);
$("download").onclick = () => download(review.record);
$("sort").addEventListener("change", () => open() && step(0));
addEventListener("keydown", ({ key, target }) => {
  const by = { ArrowRight: 1, ArrowLeft: -1 }[key];
  if (by && open() && !target.matches("input, select")) step(by);
});
