// The hosts, the queue and the ended jobs, as lanes of cards.

import { $, arrange, fromTemplate, renew, setText } from "./dom.js";
import { duration, size, whole } from "./format.js";
import { History } from "./history.js";
import { canMove, hasEnded, isRunning, join, nearestLimit, statusOf } from "./jobs.js";

let hosts = new Map(); // of each name, its lane and history
let cards = new Map(); // of each id, its element

export const cardOf = id => cards.get(id);

export function showBoard(overview, filter, selected) {
  hosts = renew(hosts, overview.hosts.map(host => host.name), newHost);
  cards = renew(cards, overview.jobs.map(job => job.id), newCard);
  arrange($("#hosts"), [...hosts.values()].map(host => host.lane));

  const focused = document.activeElement, flights = [];
  const contents = new Map([...document.querySelectorAll(".lane")].map(lane => [lane, []]));
  for (const job of overview.jobs.filter(job => matches(job, filter))) {
    const card = cards.get(job.id), lane = laneOf(job), last = card.closest(".lane");
    if (last !== lane && last?.matches(".host") && lane.matches(".host")) flights.push([card, card.getBoundingClientRect()]);
    contents.get(lane).push([card, job]);
  }
  for (const [lane, entries] of contents) {
    for (const [card, job] of entries) fillCard(card, job, job.id === selected);
    arrange($(".cards", lane), entries.map(([card]) => card));
    setTabStop(lane, entries.map(([card]) => card), focused);
  }
  if (focused.matches(".card") && focused !== document.activeElement) focused.focus({ preventScroll: true });
  for (const [card, from] of flights) fly(card, from);

  overview.hosts.forEach(fillHost);
  showCount($("#waiting"), overview, ["queued", "suspended"]);
  showCount($("#ended"), overview, ["done", "failed", "cancelled"]);
}

export function recordHosts(overview) {
  hosts = renew(hosts, overview.hosts.map(host => host.name), newHost);
  for (const host of overview.hosts) hosts.get(host.name).history.add([host.threads]);
}

const matches = (job, filter) => !filter || `#${job.id} ${job.name} ${job.user} ${job.state} ${job.host}`.toLowerCase().includes(filter);

const laneOf = job => hasEnded(job) ? $("#ended") : isRunning(job) && hosts.get(job.host)?.lane || $("#waiting");

function newHost(name) {
  const lane = fromTemplate("host");
  lane.dataset.host = name;
  setText($("h2", lane), name);
  $(".cards", lane).ariaLabel = `Jobs on ${name}`;
  return { lane, history: new History() };
}

function fillHost(host) {
  const { lane, history } = hosts.get(host.name), measured = text => host.load ? text : "–";
  lane.dataset.state = host.state;
  lane.dataset.weight = host.score >= 55 ? "heavy" : host.light ? "light" : "";
  setText($(".tags", lane), join(host.state !== "up" && host.state, host.draining && "draining", host.controller && "controller"));
  setText($(".score", lane), `score ${measured(Math.round(host.score))}`);
  setText($(".load", lane), measured(`${host.load.toFixed(1)}×`));
  setText($(".threads", lane), measured(`${host.threads.toFixed(1)} / ${+host.cores.toFixed(1)}`));
  setText($(".slots", lane), `${host.running} / ${host.slots}`);
  setText($(".free", lane), measured(size(host.free_bytes)));
  history.plot($(".plot", lane), 0, host.cores);
}

function newCard(id) {
  const card = fromTemplate("card");
  card.dataset.id = id;
  setText($(".id", card), `#${id}`);
  return card;
}

const shown = new WeakMap(); // of each card, what it was last filled from

function fillCard(card, job, selected) {
  const from = JSON.stringify([job, selected]);
  if (shown.get(card) === from) return;
  shown.set(card, from);
  card.dataset.state = job.state;
  card.classList.toggle("movable", canMove(job));
  card.classList.toggle("selected", selected);
  card.style.setProperty("--used", hasEnded(job) ? 0 : nearestLimit(job));
  card.title = `${job.name}\n${statusOf(job)}`;
  setText($(".name", card), job.name);
  setText($(".status", card), statusOf(job));
  setText($(".time", card), job.seconds ? duration(job.seconds) : "");
}

// Tab stops once in a lane, however many cards that has. The arrow keys do the rest.
function setTabStop(lane, inLane, focused) {
  const stop = inLane.includes(focused) ? focused : inLane[0];
  for (const card of lane.querySelectorAll('.card[tabindex="0"]')) if (card !== stop) card.tabIndex = -1;
  if (stop) stop.tabIndex = 0;
}

function showCount(lane, overview, states) {
  const all = states.reduce((sum, state) => sum + (overview.counts[state] ?? 0), 0), here = $(".cards", lane).childElementCount;
  setText($(".count", lane), here < all ? `${whole(here)} of ${whole(all)}` : whole(all));
}

// ghostOf returns a copy of a card that can leave its lane.
export function ghostOf(card) {
  const ghost = card.cloneNode(true), { left, top, width } = card.getBoundingClientRect();
  ghost.classList.add("ghost");
  ghost.inert = true;
  delete ghost.dataset.id;
  Object.assign(ghost.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
  document.body.append(ghost);
  return ghost;
}

function fly(card, from) {
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const ghost = ghostOf(card), to = card.getBoundingClientRect(), timing = { duration: 450, easing: "ease-in-out" };
  card.animate({ opacity: [0, 0] }, timing);
  ghost.animate({ translate: [`${from.left - to.left}px ${from.top - to.top}px`, "0 0"] }, timing).onfinish = () => ghost.remove();
}

// neighbour returns the card to which a key leads from another, if any.
export function neighbour(card, key) {
  const lists = [...document.querySelectorAll(".cards:has(.card)")], here = lists.indexOf(card.parentElement);
  return {
    ArrowDown: card.nextElementSibling,
    ArrowUp: card.previousElementSibling,
    ArrowRight: lists[here + 1]?.firstElementChild,
    ArrowLeft: lists[here - 1]?.firstElementChild,
    Home: card.parentElement.firstElementChild,
    End: card.parentElement.lastElementChild,
  }[key];
}
