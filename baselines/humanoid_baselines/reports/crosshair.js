// One crosshair for all the panels whose x axes have the same unit. It follows the pointer until it is pinned.
const panels = [];
const fields = [];
const pinned = new Map(); // From a unit to an x.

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

// Each x at which some line of this unit has a value, in rising order.
const samples = new Map();
function samplesOf(unit) {
  if (!samples.has(unit)) {
    const all = panels.filter((panel) => panel.unit === unit).flatMap((panel) => panel.lines.flatMap((line) => line.x));
    samples.set(unit, Float64Array.from(new Set(all)).sort());
  }
  return samples.get(unit);
}

// The sample nearest to x, or the one so many after that.
function snapped(unit, x, offset = 0) {
  const xs = samplesOf(unit);
  return xs[Math.max(0, Math.min(nearest(xs, x) + offset, xs.length - 1))];
}

function show(panel, x, named) {
  const [low, high] = panel.range;
  const fraction = (x - low) / (high - low);
  panel.hair.hidden = panel.readout.hidden = !(fraction >= 0 && fraction <= 1);
  if (panel.hair.hidden) return;
  panel.hair.style.left = `${100 * fraction}%`;
  Object.assign(panel.readout.style, fraction > 0.5 ? { left: 0, right: "" } : { left: "", right: 0 });
  panel.readout.replaceChildren();
  if (named) add(panel.readout, "b").textContent = `${x.toLocaleString("en")} ${panel.unit}`;
  for (const line of panel.lines) {
    const i = nearest(line.x, x);
    const row = add(panel.readout, "div");
    add(row, "i").style.background = line.colour;
    // Names would hide too much of the other panels.
    row.append(`${line.x[i] === x ? line.y[i] : "none"} ${named ? line.name : ""}`);
  }
}

function showAll(unit, x, named) {
  for (const panel of panels) if (panel.unit === unit) show(panel, pinned.get(unit) ?? x, panel === named);
}

// With no x, it lets go.
function pin(unit, x, named) {
  pinned.set(unit, x);
  showAll(unit, NaN, named);
  for (const { input } of fields.filter((field) => field.unit === unit)) {
    input.value = x?.toLocaleString("en") ?? "";
    input.setCustomValidity("");
  }
}

function pointedAt(panel, event) {
  const box = panel.area.getBoundingClientRect();
  const [low, high] = panel.range;
  return snapped(panel.unit, low + ((event.clientX - box.left) / box.width) * (high - low));
}

// A number as the axes and the readouts write it: 250k, 1.5M or 12,800. NaN for anything else.
function parsed(text) {
  const [, digits, suffix] = text.replace(/\s|,(?=\d{3})/g, "").match(/^(.*?)([kmg]?)$/i);
  return Number(digits.replace(",", ".") || NaN) * 1000 ** ["", "k", "m", "g"].indexOf(suffix.toLowerCase());
}

function addField(figure, unit, first) {
  const label = add(figure.insertBefore(document.createElement("div"), figure.firstChild), "label", "pin");
  const input = Object.assign(document.createElement("input"), { size: 10, placeholder: "click or type" });
  input.title = "The up and down keys go from one value to the next, and Escape lets go";
  label.append("Read all panels at ", input, ` ${unit}`);
  fields.push({ input, unit });
  input.onchange = () => {
    const x = parsed(input.value);
    if (!input.value.trim()) return pin(unit);
    if (Number.isFinite(x)) return pin(unit, snapped(unit, x), first);
    input.setCustomValidity("Type a number, such as 2.5, 12,800 or 250k.");
    input.reportValidity();
  };
  input.onkeydown = (event) => {
    const offset = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 }[event.key];
    if (!offset) return;
    event.preventDefault();
    const x = parsed(input.value);
    pin(unit, Number.isFinite(x) ? snapped(unit, x, offset) : snapped(unit, first.range[0]), first);
  };
}

for (const data of document.querySelectorAll(".chart script")) {
  const { unit, panels: own } = JSON.parse(data.textContent);
  for (const panel of own) {
    const area = add(data.parentElement, "div", "panel");
    ["left", "top", "width", "height"].forEach((side, i) => (area.style[side] = `${100 * panel.box[i]}%`));
    Object.assign(panel, { area, unit, hair: add(area, "div", "hair"), readout: add(area, "div", "readout") });
    area.onpointermove = (event) => showAll(unit, pointedAt(panel, event), panel);
    area.onpointerleave = () => showAll(unit, NaN);
    area.onclick = (event) => {
      const x = pointedAt(panel, event);
      pin(unit, x === pinned.get(unit) ? undefined : x, panel);
    };
    panels.push(panel);
    show(panel, NaN);
  }
  addField(data.closest("figure"), unit, own[0]);
}
document.addEventListener("keydown", (event) => event.key === "Escape" && pinned.forEach((_, unit) => pin(unit)));
