// A device's timeline, on a canvas. A frame draws at most one slice for each pixel of a lane, so it costs about the
// same however many a trace holds. Times are in nanoseconds.

const AXIS_HEIGHT = 20, TITLE_HEIGHT = 18, LANE_HEIGHT = 22, SHORTEST_VIEW = 200, OP_COLOURS = 7;
const CATEGORY_COLOURS = new Map([
  ["graph", "graph"], ["copy", "copy"], ["fence", "wait"], ["fallback", "fell back"], ["prepare", "packing, planning"],
]);

function scaled(value, units) {
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(value) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${units[power]}`;
}

const durationText = (time) => scaled(time, ["ns", "us", "ms", "s"]);
const amountText = (amount, unit) => scaled(amount, ["", "k", "M", "G", "T"].map((prefix) => prefix + unit));

class Lane {
  constructor(numbers) {
    this.numbers = numbers;
    this.count = numbers.length / 4;
    this.begins = new Float64Array(this.count);
    this.reaches = new Float64Array(this.count);  // the latest end so far, which never falls
    for (let i = 0, begin = 0, reach = 0; i < this.count; ++i) {
      this.begins[i] = begin += numbers[4 * i];
      this.reaches[i] = reach = Math.max(reach, begin + this.length(i));
    }
  }

  length(i) { return this.numbers[4 * i + 1]; }
  ownTime(i) { return this.numbers[4 * i + 2]; }
  kind(i) { return this.numbers[4 * i + 3]; }

  // The first slice from `low` on that ends after the time, or `count`.
  after(time, low = 0) {
    for (let high = this.count; low < high;) {
      const middle = (low + high) >>> 1;
      if (this.reaches[middle] > time) high = middle; else low = middle + 1;
    }
    return low;
  }
}

// The stretch of time that all the timelines show.
class View {
  constructor() {
    this.timelines = [];
    this.first = Infinity;
    this.last = 0;
  }

  include(lane) {
    this.first = Math.min(this.first, lane.begins[0]);
    this.last = Math.max(this.last, lane.reaches[lane.count - 1], this.first + SHORTEST_VIEW);
  }

  show(begin, span) {
    this.span = Math.min(Math.max(span, SHORTEST_VIEW), this.last - this.first);
    this.begin = Math.min(Math.max(begin, this.first), this.last - this.span);
    this.redraw();
  }

  showAll() { this.show(this.first, Infinity); }
  pan(share) { this.show(this.begin + share * this.span, this.span); }

  // What lies at `anchor`, a share of the width, stays there.
  zoom(factor, anchor = 0.5) {
    const span = Math.max(this.span / factor, SHORTEST_VIEW);
    this.show(this.begin + anchor * (this.span - span), span);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      for (const timeline of this.timelines) timeline.draw();
    });
  }
}

class Timeline {
  // `showTip` takes lines of text and the pointer's event, or nothing.
  constructor(canvas, device, kinds, view, showTip) {
    Object.assign(this, {canvas, kinds, view, showTip, titles: [], rows: [], height: AXIS_HEIGHT});
    for (const track of device.tracks) {
      const lanes = track.lanes.filter((numbers) => numbers.length > 0).map((numbers) => new Lane(numbers));
      if (lanes.length === 0) continue;
      this.titles.push({text: track.title, y: this.height});
      this.height += TITLE_HEIGHT;
      for (const lane of lanes) {
        view.include(lane);
        this.rows.push({lane, y: this.height});
        this.height += LANE_HEIGHT;
      }
    }
    canvas.style.height = `${this.height}px`;
    view.timelines.push(this);
    this.chooseColours();
    this.listen();
  }

  // The ops that take longest get a colour each. `legend` has the name of each colour that is used.
  chooseColours() {
    const times = new Map(), used = new Set();
    const isOp = (kind) => !CATEGORY_COLOURS.has(kind.category);
    for (const {lane} of this.rows) {
      for (let i = 0; i < lane.count; ++i) {
        const kind = this.kinds[lane.kind(i)];
        if (isOp(kind)) times.set(kind.name, (times.get(kind.name) ?? 0) + lane.length(i));
        else used.add(kind.category);
      }
    }
    const longest = [...times.keys()].sort((a, b) => times.get(b) - times.get(a)).slice(0, OP_COLOURS);
    this.legend = new Map(longest.map((name, rank) => [`op${rank}`, name]));
    if (times.size > OP_COLOURS) this.legend.set("other", "other ops");
    for (const category of used) this.legend.set(category, CATEGORY_COLOURS.get(category));
    this.colours = this.kinds.map((kind) => {
      if (kind.name === "failed") return "fallback";
      if (!isOp(kind)) return kind.category;
      return longest.includes(kind.name) ? `op${longest.indexOf(kind.name)}` : "other";
    });
  }

  listen() {
    const {canvas, view} = this;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      view.pan(event.deltaX * pixels / canvas.clientWidth);
      view.zoom(Math.exp(-event.deltaY * pixels / 300), event.offsetX / canvas.clientWidth);
      this.showTip();
    }, {passive: false});
    let draggedFrom = 0;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      draggedFrom = event.clientX;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (event.buttons !== 0 && canvas.hasPointerCapture(event.pointerId)) {
        view.pan((draggedFrom - event.clientX) / canvas.clientWidth);
        draggedFrom = event.clientX;
      }
      const slice = this.sliceAt(event);
      this.showTip(slice && this.describe(slice), event);
    });
    canvas.addEventListener("pointerleave", () => this.showTip());
    canvas.addEventListener("dblclick", (event) => {
      const slice = this.sliceAt(event);
      if (!slice) return view.showAll();
      const length = slice.lane.length(slice.i);
      view.show(slice.lane.begins[slice.i] - length / 20, length * 1.1);
    });
    const keys = new Map([
      ["ArrowLeft", () => view.pan(-0.2)], ["ArrowRight", () => view.pan(0.2)], ["+", () => view.zoom(2)],
      ["=", () => view.zoom(2)], ["-", () => view.zoom(0.5)], ["0", () => view.showAll()],
    ]);
    canvas.addEventListener("keydown", (event) => keys.get(event.key)?.());
    new ResizeObserver(() => view.redraw()).observe(canvas);
  }

  sliceAt({offsetX, offsetY}) {
    const lane = this.rows.find(({y}) => offsetY >= y && offsetY < y + LANE_HEIGHT)?.lane;
    const pixel = this.view.span / this.canvas.clientWidth, time = this.view.begin + offsetX * pixel;
    const i = lane?.after(time);
    return lane && i < lane.count && lane.begins[i] <= time + pixel ? {lane, i} : null;
  }

  describe({lane, i}) {
    const kind = this.kinds[lane.kind(i)];
    return [
      kind.category === "fallback" ? `${kind.name}, which fell back` : kind.name,
      kind.tensor,
      kind.detail,
      durationText(lane.length(i)),
      lane.ownTime(i) > 0 && `${durationText(lane.ownTime(i))} by the device's clock, or its model`,
      [kind.bytes > 0 && amountText(kind.bytes, "B"), kind.multiplyAdds > 0 && amountText(kind.multiplyAdds, "MAC")]
        .filter(Boolean).join(", "),
    ].filter(Boolean);
  }

  draw() {
    const {canvas} = this, width = canvas.clientWidth, context = canvas.getContext("2d");
    if (width === 0) return;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    const style = getComputedStyle(canvas), known = {};
    const use = (colour) => { context.fillStyle = known[colour] ??= style.getPropertyValue(`--${colour}`); };
    this.drawAxis(context, use, width);
    use("faint");
    for (const {text, y} of this.titles) context.fillText(text, 0, y + TITLE_HEIGHT / 2);
    for (const row of this.rows) this.drawLane(context, use, width, row);
  }

  drawAxis(context, use, width) {
    const {begin, span} = this.view, least = span * 130 / width, power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
    const [unit, size] = begin + span >= 1e9 ? ["s", 1e9] : ["ms", 1e6];
    const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    for (let tick = 0, first = Math.ceil(begin / step); tick * step <= span; ++tick) {
      const time = (first + tick) * step, x = Math.round((time - begin) / span * width);
      use("line");
      context.fillRect(x, 0, 1, this.height);
      use("faint");
      context.fillText(`${(time / size).toFixed(digits)} ${unit}`, x + 4, AXIS_HEIGHT / 2 - 2);
    }
  }

  drawLane(context, use, width, {lane, y}) {
    const {begin, span} = this.view, scale = width / span;
    for (let i = lane.after(begin), right = 0; i < lane.count && right < width;) {
      const left = Math.max(Math.floor((lane.begins[i] - begin) * scale), right);
      right = Math.min(Math.max(Math.floor((lane.reaches[i] - begin) * scale), left + 1), width + 1);
      if (right <= left) break;
      // Of the slices that share a pixel, one is picked at a point that varies. Layers and tokens repeat, and with a
      // fixed point they would show as broad bands of one op.
      const picked = lane.after(begin + (left + left * 0.618034 % 1) / scale, i);
      use(this.colours[lane.kind(right === left + 1 && lane.begins[picked] < begin + right / scale ? picked : i)]);
      context.fillRect(left, y, right - left - (right - left > 4 ? 1 : 0), LANE_HEIGHT - 2);
      if (right - left > 44) {
        const kind = this.kinds[lane.kind(i)];
        context.save();
        context.beginPath();
        context.rect(left, y, right - left - 4, LANE_HEIGHT);
        context.clip();
        use("on-slice");
        context.fillText(`${kind.name}  ${kind.tensor}`, left + 4, y + LANE_HEIGHT / 2 - 1);
        context.restore();
      }
      i = lane.after(begin + right / scale, i + 1);
    }
  }
}
