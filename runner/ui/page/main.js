// Polls the cluster, and joins the user's input to the parts of the page.

import { move, openMenu, openStart } from "./actions.js";
import { cardOf, neighbour, recordHosts, showBoard } from "./board.js";
import { recordJobs, showDetail } from "./detail.js";
import { $, setText } from "./dom.js";
import { drag } from "./drag.js";
import { whole } from "./format.js";
import { join } from "./jobs.js";
import { showMoves } from "./moves.js";
import { call, pause } from "./server.js";

const most = 2000; // jobs of each kind
const interval = 500; // milliseconds

let overview = { hosts: [], jobs: [], moves: [], counts: {} };
let selected;

const jobWith = id => overview.jobs.find(job => job.id === id);
const jobAt = element => jobWith(Number(element.closest(".card")?.dataset.id));

function show() {
  const states = ["running", "moving", "queued", "suspended", "done", "failed", "cancelled"];
  setText($("#summary"), join(overview.user, ...states.map(state => overview.counts[state] && `${whole(overview.counts[state])} ${state}`)));
  showBoard(overview, $("#filter").value.trim().toLowerCase(), selected);
  showDetail(jobWith(selected));
  showMoves(overview.moves);
}

function select(id) {
  selected = id;
  show();
}

const board = $("#board");

board.onpointerdown = event => {
  const job = jobAt(event.target);
  if (!job || event.button !== 0 || event.target.closest("button")) return;
  drag(event, cardOf(job.id), { drop: host => move(job, host), click: () => select(job.id) });
};

board.onclick = event => {
  const job = jobAt(event.target);
  if (job && event.target.closest("button")) openMenu(job, overview.hosts, cardOf(job.id));
};

board.onkeydown = event => {
  const job = jobAt(event.target);
  if (!job || event.ctrlKey || event.metaKey || event.altKey) return;
  const card = cardOf(job.id), next = neighbour(card, event.key);
  if (next) next.focus();
  else if (event.key === "Enter" || event.key === " ") select(job.id);
  else if (["m", "M", "ContextMenu"].includes(event.key)) openMenu(job, overview.hosts, card);
  else return;
  event.preventDefault();
};

addEventListener("keydown", event => {
  if (event.target.closest("input, dialog, #menu")) return;
  if (event.key === "Escape") select();
  if (event.key === "/") {
    event.preventDefault();
    $("#filter").focus();
  }
});

$("#filter").oninput = show;
$("#start-button").onclick = () => openStart(overview.hosts);
$("#detail .close").onclick = () => select();
$("#detail .actions").onclick = event => openMenu(jobWith(selected), overview.hosts, event.target);

for (; ; await pause(interval)) {
  if (document.hidden) continue;
  const answer = await call("Survey", { most, measure: true }).catch(error => setText($("#offline"), error.message));
  $("#offline").hidden = Boolean(answer);
  if (!answer) continue;
  overview = answer;
  recordHosts(overview);
  recordJobs(overview.jobs);
  show();
}
