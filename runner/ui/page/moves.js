import { $, arrange, fromTemplate, renew, setText } from "./dom.js";

let items = new Map();

export function showMoves(moves) {
  items = renew(items, moves.map(move => JSON.stringify(move)), key => newItem(JSON.parse(key)));
  arrange($("#moves ol"), [...items.values()]);
}

function newItem(move) {
  const item = fromTemplate("move");
  item.classList.toggle("failed", Boolean(move.failure));
  setText($(".what", item), `#${move.job}  ${move.from} → ${move.to}`);
  setText($(".cause", item), move.failure ? "failed" : move.cause);
  setText($("time", item), new Date(move.at).toLocaleTimeString());
  setText($(".why", item), move.failure ?? move.reason);
  return item;
}
