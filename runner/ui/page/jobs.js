import { count, duration, percent, size } from "./format.js";

export const isRunning = job => job.state === "running" || job.state === "moving";
export const hasEnded = job => ["done", "failed", "cancelled"].includes(job.state);
export const canMove = job => !hasEnded(job) && job.state !== "moving" && (job.movable || !isRunning(job));

// What a job uses, and its limit on that. One that is spent ends the job at its limit.
export const gauges = [
  { title: "CPU", format: percent, used: job => job.cpu ?? 0, limit: limits => limits.cpu_millicores / 1000 },
  { title: "Memory", format: size, used: job => job.peak_live_bytes ?? job.resident_bytes ?? 0, limit: limits => limits.mem, spent: true },
  { title: "Units", format: count, used: job => job.units, limit: limits => limits.fuel, spent: true },
  { title: "Time", format: duration, used: job => job.seconds ?? 0, limit: limits => limits.time_ns / 1e9, spent: true },
];

export const limitOf = (job, gauge) => gauge.limit(job.limits ?? {}) || 0;

// nearestLimit returns the part that the job has used of the limit that it is closest to.
export function nearestLimit(job) {
  const parts = gauges.filter(gauge => gauge.spent && limitOf(job, gauge)).map(gauge => gauge.used(job) / limitOf(job, gauge));
  return Math.min(1, Math.max(0, ...parts));
}

export const join = (...parts) => parts.filter(Boolean).join(" · ");

export function statusOf(job) {
  const pinned = job.pinned && "pinned";
  switch (job.state) {
    case "running":
      return join(job.cpu === undefined ? "running" : `${percent(job.cpu)} CPU`, pinned, job.home && job.home !== job.host && `from ${job.home}`, job.reason);
    case "moving":
      return `moving to ${job.to}`;
    case "queued":
      return join(job.reason || "queued", pinned);
    default:
      return join(hasEnded(job) && job.host ? `${job.state} on ${job.host}` : job.state, job.reason !== job.state && job.reason);
  }
}
