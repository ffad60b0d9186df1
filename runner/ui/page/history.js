import { $ } from "./dom.js";

const mostSamples = 240;

// A History holds rows of values since the page was opened. It thins out as it grows.
export class History {
  samples = [];
  gap = 0;

  add(values) {
    const at = Date.now(), previous = this.samples.at(-2);
    if (previous && this.samples.at(-1).at - previous.at < this.gap) this.samples.pop();
    this.samples.push({ at, values });
    if (this.samples.length > mostSamples) {
      this.samples = this.samples.filter((_, i) => i % 2 === 0);
      this.gap = (at - this.samples[0].at) / this.samples.length;
    }
  }

  // plot draws one column, with a dashed line at the limit if there is one.
  plot(svg, column, limit) {
    const { width, height } = svg.viewBox.baseVal;
    const first = this.samples[0].at, span = this.samples.at(-1).at - first || 1;
    const top = 1.1 * Math.max(limit, ...this.samples.map(sample => sample.values[column])) || 1;
    const y = value => (height * (1 - value / top)).toFixed(2);
    const points = this.samples.map(({ at, values }) => `${(width * (at - first) / span).toFixed(2)} ${y(values[column])}`);
    const line = `M${points.join("L")}H${width}`;
    $(".line", svg).setAttribute("d", line);
    $(".area", svg).setAttribute("d", `${line}V${height}H0Z`);
    $(".limit", svg).setAttribute("d", limit ? `M0 ${y(limit)}H${width}` : "");
  }
}
