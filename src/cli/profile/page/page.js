// Builds the page from its data. Every name from the trace becomes a text node, and never markup.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat()) made.append(child);
  return made;
}

function button(text, label, onClick) {
  const made = element("button", "", text);
  made.title = label;
  made.addEventListener("click", onClick);
  return made;
}

function showTip(lines, event) {
  const tip = document.getElementById("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.map((line) => element("div", "", line)));
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 24 - tip.offsetWidth))}px`;
  const isLow = event.clientY + 16 + tip.offsetHeight > innerHeight;
  tip.style.top = `${isLow ? event.clientY - 8 - tip.offsetHeight : event.clientY + 16}px`;
}

// A cell is its text, and perhaps a value to sort by.
function rowOf(cells, columns) {
  return element("tr", "", cells.map(([text, value], i) => {
    const cell = element("td", columns[i].kind, text);
    if (columns[i].kind === "share" && value !== undefined) {
      const filled = element("div");
      filled.style.width = `${Math.min(value, 1) * 100}%`;
      cell.prepend(element("div", "bar", filled));
    }
    return cell;
  }));
}

function tableCard({id, title, columns, rows, total, footnote}) {
  const body = element("tbody");
  const fill = () => {
    body.replaceChildren();
    for (const cells of rows) body.append(rowOf(cells, columns));
  };
  const sortBy = (i) => {
    const isText = columns[i].kind === "name" || columns[i].kind === "prose";
    const rises = headings[i].ariaSort ? headings[i].ariaSort === "descending" : isText;
    const compare = (a, b) => isText ? a[0].localeCompare(b[0], "en", {numeric: true}) : (a[1] ?? -1) - (b[1] ?? -1);
    rows.sort((a, b) => compare(a[i], b[i]) * (rises ? 1 : -1));
    for (const heading of headings) heading.ariaSort = null;
    headings[i].ariaSort = rises ? "ascending" : "descending";
    fill();
  };
  const headings = columns.map((column, i) => element("th", column.kind, button(column.title, "Sort", () => sortBy(i))));
  fill();
  const table = element("table", id, element("thead", "", element("tr", "", headings)), body,
                        total.length > 0 ? element("tfoot", "", rowOf(total, columns)) : []);
  return element("div", "card", element("h3", "", title), element("div", "scroller", table),
                 footnote ? element("p", "footnote", footnote) : []);
}

function timelineCard(device, kinds, view) {
  const canvas = element("canvas");
  canvas.tabIndex = 0;
  canvas.ariaLabel = `The timeline of ${device.name}`;
  const legend = [...new Timeline(canvas, device, kinds, view, showTip).legend].map(([colour, name]) => {
    const swatch = element("i");
    swatch.style.background = `var(--${colour})`;
    return element("span", "", swatch, name);
  });
  const toolbar = element(
    "div", "toolbar", element("h3", "", "Timeline"),
    element("span", "hint", "By the host's clock. Scroll to zoom, drag to move, double-click to fit a slice."),
    button("+", "Zoom in", () => view.zoom(2)), button("\u2212", "Zoom out", () => view.zoom(0.5)),
    button("All", "Show the whole trace", () => view.showAll()));
  return element("div", "card", toolbar, canvas, element("div", "legend", legend));
}

function deviceSection(device, kinds, view) {
  const hasSlices = device.tracks.some((track) => track.lanes.some((lane) => lane.length > 0));
  return element("section", "device", element("h2", "", device.name, element("small", "", device.description)),
                 element("ul", "notes", device.notes.map((note) => element("li", "", note))),
                 hasSlices ? timelineCard(device, kinds, view) : [], device.tables.map(tableCard));
}

const view = new View();
{
  const data = JSON.parse(document.getElementById("data").textContent);
  const kinds = data.kinds.map(([category, name, tensor, detail, bytes, multiplyAdds]) =>
    ({category, name, tensor, detail, bytes, multiplyAdds}));
  const main = document.getElementById("devices");
  document.title = `${data.title} - ${document.title}`;
  document.getElementById("title").textContent = data.title;
  if (data.warning) main.append(element("p", "warning", data.warning));
  if (data.devices.length === 0) main.append(element("p", "", "The trace holds no events."));
  for (const device of data.devices) main.append(deviceSection(device, kinds, view));
  view.showAll();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => view.redraw());
}
