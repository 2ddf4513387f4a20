// A bot that is a program of its own: durak match "exec:node examples/protocol_bot.js" lowest

// The cheapest card, but no trump where it could pass; otherwise take or pass.
function choose(view) {
  const isTrump = (move) => move.endsWith(view.trump);
  const price = (move) => 13 * isTrump(move) + "23456789TJQKA".indexOf(move.at(-2));
  let moves = view.legal.filter((move) => move.includes(" ")); // such as "beat 9D"
  if (view.legal.includes("pass")) moves = moves.filter((move) => !isTrump(move));
  return moves.sort((a, b) => price(a) - price(b))[0] ?? view.legal.at(-1);
}

require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  const answer = request.type === "hello" ? { protocol: 1 } : { move: choose(request) };
  console.log(JSON.stringify(answer));
});
