// What a user can do to a job, and the menu that offers it.

import { $, create, notify, setText } from "./dom.js";
import { canMove, hasEnded, isRunning } from "./jobs.js";
import { call } from "./server.js";

async function act(name, request, success) {
  try {
    notify(success(await call(name, request)));
  } catch (error) {
    notify(error.message, "error");
  }
}

export const move = (job, host) =>
  act("Move", { id: job.id, host }, () => isRunning(job) ? `Job ${job.id} has moved to ${host}.` : `Job ${job.id} will run on ${host}.`);

const fork = (job, host) =>
  act("Fork", { token: crypto.randomUUID(), id: job.id, host }, copy => `Job ${copy.first} is a copy of job ${job.id}.`);

const change = (name, job, outcome, more) => act(name, { ids: [job.id], ...more }, () => `Job ${job.id} is ${outcome}.`);

function confirmCancel(job) {
  const dialog = $("#confirm");
  setText($("h2", dialog), `Cancel job ${job.id}, ${job.name}?`);
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && change("Cancel", job, "cancelled");
  dialog.showModal();
}

function choicesFor(job, hosts) {
  const open = hosts.filter(host => host.state === "up" && !host.draining).map(host => host.name);
  const live = !hasEnded(job), stopped = job.state === "failed" || job.state === "cancelled";
  return [
    ...open.map(host => canMove(job) && !(isRunning(job) && host === job.host) && [`Move to ${host}`, () => move(job, host)]),
    ...open.map(host => job.movable && live && job.state !== "queued" && [`Fork on ${host}`, () => fork(job, host)]),
    live && job.movable && [job.pinned ? "Unpin" : "Pin", () => change("Pin", job, job.pinned ? "unpinned" : "pinned", { undo: job.pinned })],
    (job.state === "queued" || isRunning(job) && job.movable) && ["Suspend", () => change("Suspend", job, "suspended")],
    (job.state === "suspended" || stopped && job.movable) && ["Resume", () => change("Resume", job, "resumed")],
    stopped && ["Retry from the start", () => change("Retry", job, "queued again")],
    live && ["Cancel…", () => confirmCancel(job)],
  ].filter(Boolean);
}

const menu = $("#menu");

export function openMenu(job, hosts, anchor) {
  const items = choicesFor(job, hosts).map(([label, choose]) => Object.assign(create("button", label), {
    role: "menuitem",
    onclick() {
      menu.hidePopover();
      choose();
    },
  }));
  if (items.length === 0) return notify(`Job ${job.id} is done.`);
  anchor.focus();
  menu.ariaLabel = `Job ${job.id}`;
  menu.replaceChildren(...items);
  menu.showPopover();
  const { right, bottom } = anchor.getBoundingClientRect(), edge = 8;
  menu.style.left = `${Math.max(edge, right - menu.offsetWidth)}px`;
  menu.style.top = `${Math.min(bottom, innerHeight - menu.offsetHeight - edge)}px`;
  items[0].focus();
}

// The arrow keys step through the menu, and a letter leads to the next item that starts with it.
menu.onkeydown = event => {
  if (event.key === "Tab") return menu.hidePopover();
  const items = [...menu.children], here = items.indexOf(event.target);
  const others = [...items.slice(here + 1), ...items.slice(0, here)];
  const next = { ArrowDown: others[0], ArrowUp: others.at(-1), Home: items[0], End: items.at(-1) }[event.key]
    ?? others.find(item => item.textContent[0].toLowerCase() === event.key);
  if (next) {
    event.preventDefault();
    next.focus();
  }
};

export function openStart(hosts) {
  const dialog = $("#start"), form = $("form", dialog), submit = $(".primary", form);
  form.elements.host.replaceChildren(new Option("any", ""), ...hosts.map(host => new Option(host.name, host.name)));
  setText($(".error", form), "");
  $(".close", form).onclick = () => dialog.close();
  form.onsubmit = async event => {
    event.preventDefault();
    submit.disabled = true;
    try {
      const started = await call("Start", Object.fromEntries(new FormData(form)));
      dialog.close();
      notify(`Job ${started.first} is queued.`);
    } catch (error) {
      setText($(".error", form), error.message);
    }
    submit.disabled = false;
  };
  dialog.showModal();
}
