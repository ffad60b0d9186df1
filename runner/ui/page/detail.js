// The selected job: its usage against its limits, and its log.

import { $, create, fromTemplate, renew, setText } from "./dom.js";
import { size } from "./format.js";
import { History } from "./history.js";
import { gauges, hasEnded, isRunning, join, limitOf } from "./jobs.js";
import { call, pause } from "./server.js";

const tail = 128 << 10; // bytes of log that the page keeps

const panel = $("#detail"), log = $(".log", panel);
const charts = gauges.map(() => $(".charts", panel).appendChild(fromTemplate("chart")));
let histories = new Map();
let shown;

export function recordJobs(jobs) {
  histories = renew(histories, jobs.map(job => job.id), () => new History());
  for (const job of jobs) {
    const history = histories.get(job.id);
    if (isRunning(job) || history.state !== job.state) history.add(gauges.map(gauge => gauge.used(job)));
    history.state = job.state;
  }
}

export function showDetail(job) {
  const another = job?.id !== shown?.job.id;
  if (another) shown = job && {};
  panel.hidden = !job;
  if (!job) return;
  shown.job = job;
  if (another) follow(shown);

  setText($(".name", panel), `#${job.id} ${job.name}`);
  setText($(".facts", panel), join(
    job.host ? `${job.state} on ${job.host}` : job.state, job.home && `home ${job.home}`, job.user, job.pinned && "pinned",
    job.moves && `${job.moves} ${job.moves === 1 ? "move" : "moves"}`, job.resident_bytes && `${size(job.resident_bytes)} resident`,
    hasEnded(job) && `exit status ${job.exit_code}`, job.reason,
  ));
  gauges.forEach((gauge, i) => {
    const limit = limitOf(job, gauge);
    setText($(".title", charts[i]), gauge.title);
    setText($(".value", charts[i]), gauge.format(gauge.used(job)) + (limit ? ` of ${gauge.format(limit)}` : ""));
    histories.get(job.id).plot($(".plot", charts[i]), i, limit);
  });
}

// follow shows the end of a job's logs for as long as it is selected.
async function follow(selection) {
  const decoders = [new TextDecoder(), new TextDecoder()];
  let offsets = [0, 0];
  log.replaceChildren();
  for (; shown === selection; await pause(500)) {
    const chunk = document.hidden ? null : await call("Logs", { id: selection.job.id, offsets, tail }).catch(() => null);
    if (!chunk || shown !== selection) continue;
    offsets = chunk.offsets;
    chunk.data.forEach((base64, stream) => {
      const bytes = Uint8Array.from(atob(base64 ?? ""), char => char.charCodeAt(0));
      if (bytes.length) append(decoders[stream].decode(bytes, { stream: true }), stream ? "stderr" : "");
    });
  }
}

function append(text, className) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
  log.append(create("span", text, className));
  while (log.textContent.length > 2 * tail) log.firstChild.remove();
  if (atEnd) log.scrollTop = log.scrollHeight;
}
