// One crosshair for all the panels whose x axes have the same unit.
const panels = [];

function add(parent, tag, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

// The index of the value nearest to x, among values that rise.
function nearest(xs, x) {
  let [low, high] = [0, xs.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (xs[middle] <= x) low = middle;
    else high = middle;
  }
  return x - xs[low] <= xs[high] - x ? low : high;
}

function show(panel, x, pointedAt) {
  const [low, high] = panel.range;
  const share = (x - low) / (high - low);
  panel.hair.hidden = panel.readout.hidden = !(share >= 0 && share <= 1);
  if (panel.hair.hidden) return;
  panel.hair.style.left = `${100 * share}%`;
  Object.assign(panel.readout.style, share > 0.5 ? { left: 0, right: "" } : { left: "", right: 0 });
  panel.readout.replaceChildren();
  if (pointedAt) add(panel.readout, "b").textContent = `${x.toLocaleString("en")} ${panel.unit}`;
  for (const line of panel.lines) {
    const i = nearest(line.x, x);
    const row = add(panel.readout, "div");
    add(row, "i").style.background = line.colour;
    // Names would hide too much of the other panels.
    row.append(`${line.x[i] === x ? line.y[i] : "none"} ${pointedAt ? line.name : ""}`);
  }
}

function point(panel, event) {
  const box = panel.area.getBoundingClientRect();
  const [low, high] = panel.range;
  const x = low + ((event.clientX - box.left) / box.width) * (high - low);
  const sharing = panels.filter((other) => other.unit === panel.unit);
  const samples = sharing.flatMap((other) => other.lines.map((line) => line.x[nearest(line.x, x)]));
  samples.sort((a, b) => a - b);
  for (const other of sharing) show(other, samples[nearest(samples, x)], other === panel);
}

for (const data of document.querySelectorAll(".chart script")) {
  const chart = JSON.parse(data.textContent);
  for (const panel of chart.panels) {
    const area = add(data.parentElement, "div", "panel");
    ["left", "top", "width", "height"].forEach((side, i) => (area.style[side] = `${100 * panel.box[i]}%`));
    Object.assign(panel, { area, unit: chart.unit, hair: add(area, "div", "hair"), readout: add(area, "div", "readout") });
    area.onpointermove = (event) => point(panel, event);
    area.onpointerleave = () => panels.forEach((other) => show(other, NaN));
    panels.push(panel);
    show(panel, NaN);
  }
}
