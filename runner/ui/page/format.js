function scaled(value, base, units) {
  let unit = 0;
  for (; value >= 1000 && unit < units.length - 1; unit++) value /= base;
  return (unit === 0 || value >= 100 ? Math.round(value) : value.toFixed(1)) + units[unit];
}

export const count = n => scaled(n, 1000, ["", "k", "M", "G", "T", "P"]);
export const size = n => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const percent = cores => `${Math.round(100 * cores)}%`;
export const whole = n => n.toLocaleString("en");

export function duration(seconds) {
  const s = Math.floor(seconds), m = Math.floor(s / 60), h = Math.floor(m / 60);
  return h ? `${h}h ${m % 60}m` : m ? `${m}m ${s % 60}s` : `${s}s`;
}
