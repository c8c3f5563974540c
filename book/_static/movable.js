// Puts sliders in place of a still picture. Without this script, or Plotly, the picture stays.
(() => {
  const plotly = new URL("plotly.min.js", document.currentScript.src);
  const add = (parent, tag, properties = {}) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));
  const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

  const axis = ({ label, limits, log }) => ({
    title: { text: literal(label) },
    automargin: true,
    fixedrange: true, // or a finger on the plot could not scroll the page
    gridcolor: "#e8e8e8",
    zeroline: false,
    ...(log && { type: "log", minorloglabels: "complete" }),
    ...(limits && { range: log ? limits.map(Math.log10) : limits }),
  });

  function makeMovable(data) {
    const { sliders, x, y, views, arrays } = JSON.parse(data.textContent);
    const output = data.closest(".cell_output");
    const still = output.querySelector("img");
    const box = add(output, "div", { className: "movable tex2jax_ignore mathjax_ignore" });
    const controls = sliders.map(({ label, stops, start }) => {
      const row = add(box, "label");
      const shown = add(row, "span");
      const input = add(row, "input", { type: "range", max: stops.length - 1, value: start });
      input.addEventListener("input", draw);
      return { label, stops, shown, input };
    });
    const note = add(box, "p", { ariaLive: "polite" });
    const key = add(box, "p", { className: "key" });
    const plot = add(box, "div", { className: "plot", role: "img", ariaLabel: still.alt });

    function draw() {
      let place = 0;
      for (const { label, stops, shown, input } of controls) {
        place = place * stops.length + input.valueAsNumber;
        input.ariaValueText = stops[input.value];
        shown.textContent = `${label}: ${input.ariaValueText}`;
      }
      const [words, lines] = views[place];
      note.textContent = words;
      key.replaceChildren();
      const traces = lines.map(([name, color, stroke, xs, ys]) => {
        add(key, "span", { textContent: name, className: stroke }).style.setProperty("--line", color);
        const mode = { points: "markers", "joined points": "lines+markers" }[stroke] ?? "lines";
        const line = { color, width: 2, dash: mode === "lines" ? stroke : "solid" };
        const marker = { color, size: 5 };
        return { name: literal(name), x: arrays[xs], y: arrays[ys], mode, line, marker };
      });
      const margin = { l: 10, r: 10, t: 10, b: 10 };
      const layout = { xaxis: axis(x), yaxis: axis(y), margin, showlegend: false };
      Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
    }

    draw();
    output.classList.add("moves");
  }

  addEventListener("DOMContentLoaded", () => {
    const figures = document.querySelectorAll("script.views");
    if (figures.length)
      add(document.head, "script", { src: plotly, onload: () => figures.forEach(makeMovable) });
  });
})();
