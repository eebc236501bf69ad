// A backtest's equity and price on one axis of time. He drags to pan, pinches to zoom, and taps a trade.
(() => {
  "use strict";

  const DAY = 86400;
  const TAP_PX = 8; // a finger that moves less has tapped
  const REACH_PX = 24; // from a tap to a trade
  const MOST_MARKERS = 40; // more would hide the line
  const started = new WeakSet();

  const stamp = (time) => new Date(time * 1000).toISOString().slice(0, 16).replace("T", " ").replace(" 00:00", "");
  const figure = (value, options) => value.toLocaleString("en-US", options);
  const growth = (value, digits = 1) => figure(value, { style: "percent", maximumFractionDigits: digits, signDisplay: "exceptZero" });
  const price = (value) => figure(value, { maximumSignificantDigits: 6 });

  // The place of the last time that is not after this one.
  function placeOf(times, time) {
    let [low, high] = [0, times.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (times[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  // In digits, which need no translation.
  function timeLabels(_, times, __, ___, step) {
    const [from, to] = step >= 360 * DAY ? [0, 4] : step >= 28 * DAY ? [0, 7] : step >= DAY ? [5, 10] : [5, 16];
    return times.map((time) => stamp(time).slice(from, to));
  }

  class Chart {
    constructor(root, data) {
      Object.assign(this, { root, data, trades: data.trades, chosen: null, pointed: null });
      const times = data.equity[0];
      this.whole = [times[0], Math.max(times.at(-1), times[0] + 1)];
      const length = this.whole[1] - this.whole[0];
      this.least = Math.min(length, (15 * length) / (data.price ?? data.equity)[0].length);
      this.surface = root.querySelector(".plots");
      this.plots = [this.plot("equity", ["--accent", "--edge"], (value) => growth(value, 2))];
      if (data.price) this.plots.push(this.plot("price", ["--text"], price));
      this.show(...this.whole);
      this.listen();
    }

    colour(name) {
      return getComputedStyle(this.root).getPropertyValue(name).trim();
    }

    part(name) {
      return this.root.querySelector(`[data-read=${name}]`);
    }

    plot(name, colours, label) {
      const box = this.root.querySelector(`[data-plot=${name}]`);
      const hasTrades = name === "price" || !this.data.price;
      const paint = (colour) => () => this.colour(colour);
      const axis = { stroke: paint("--muted"), font: "11px system-ui", ticks: { show: false }, grid: { stroke: paint("--line"), width: 1 } };
      const size = () => ({ width: box.clientWidth, height: box.clientHeight });
      const options = {
        ...size(),
        padding: [8, 8, 0, 0],
        tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
        legend: { show: false },
        cursor: { show: false },
        series: [{}, ...colours.map((colour, rank) => ({ stroke: paint(colour), width: rank || hasTrades ? 1.2 : 2, points: { show: false } }))],
        scales: { y: { range: (_, low, high) => uPlot.rangeNum(low, high, 0.15, true) } },
        axes: [
          { ...axis, size: hasTrades ? 38 : 26, gap: hasTrades ? 17 : 5, space: 60, values: timeLabels },
          { ...axis, size: 50, gap: 4, space: 32, values: (_, values) => values.map(label) },
        ],
        hooks: {
          drawClear: [(plot) => this.drawBands(plot)],
          draw: [(plot) => this.drawMarks(plot, hasTrades)],
        },
      };
      const plot = new uPlot(options, this.data[name], box);
      new ResizeObserver(() => box.isConnected && plot.setSize(size())).observe(box);
      return plot;
    }

    // Drawing

    fill(plot, from, to, colour, top = plot.bbox.top, height = plot.bbox.height) {
      const { left, width } = plot.bbox;
      const [start, end] = [from, to].map((time) => plot.valToPos(time, "x", true));
      if (end < left || start > left + width) return;
      const x = Math.max(start, left);
      plot.ctx.fillStyle = colour;
      plot.ctx.fillRect(x, top, Math.max(Math.min(end, left + width) - x, uPlot.pxRatio), height);
    }

    drawBands(plot) {
      plot.ctx.save();
      if (this.data.heldOut) this.fill(plot, this.data.heldOut, this.whole[1], this.colour("--warning-soft"));
      plot.ctx.globalAlpha = 0.18;
      if (this.chosen) this.fill(plot, this.chosen.from, this.chosen.to, this.colour("--accent"));
      plot.ctx.restore();
    }

    drawMarks(plot, hasTrades) {
      const { min, max } = plot.scales.x;
      const [won, lost] = [this.colour("--won"), this.colour("--lost")];
      const seen = hasTrades ? this.trades.filter((trade) => trade.to >= min && trade.from <= max) : [];
      const below = plot.bbox.top + plot.bbox.height + 3 * uPlot.pxRatio;
      plot.ctx.save();
      if (this.pointed !== null) this.fill(plot, this.pointed, this.pointed, this.colour("--muted"));
      for (const trade of seen) {
        const colour = trade.won ? won : lost;
        // A win's bar is the taller, so that colour is not all that tells them apart.
        this.fill(plot, trade.from, trade.to, colour, below, (trade.won ? 10 : 5) * uPlot.pxRatio);
        if (seen.length > MOST_MARKERS && trade !== this.chosen) continue;
        const size = (trade === this.chosen ? 7 : 4.5) * uPlot.pxRatio;
        this.marker(plot, trade.from, colour, size, trade.short ? -1 : 1);
        if (!trade.open) this.marker(plot, trade.to, colour, size, 0);
      }
      plot.ctx.restore();
    }

    // An entry is a triangle that points its way, and an exit a dot.
    marker(plot, time, colour, size, direction) {
      const { ctx, data, scales } = plot;
      if (time < scales.x.min || time > scales.x.max) return;
      const x = plot.valToPos(time, "x", true);
      const y = plot.valToPos(data[1][placeOf(data[0], time)], "y", true);
      ctx.beginPath();
      if (direction) for (const [across, up] of [[0, 1.2], [1, -0.8], [-1, -0.8]]) ctx.lineTo(x + across * size, y - up * size * direction);
      else ctx.arc(x, y, size * 0.75, 0, 2 * Math.PI);
      ctx.fillStyle = colour;
      ctx.fill();
    }

    // What is shown

    show(from, to) {
      const [first, last] = this.whole;
      const span = Math.min(Math.max(to - from, this.least), last - first);
      const min = Math.min(Math.max((from + to - span) / 2, first), last - span);
      this.view = [min, min + span];
      this.root.dataset.view = this.view.map((time) => stamp(time).slice(0, 10)).join("/");
      for (const plot of this.plots) plot.setScale("x", { min, max: min + span });
      this.point(null);
    }

    zoom(factor, around = (this.view[0] + this.view[1]) / 2) {
      const bounded = Math.max(factor, this.least / (this.view[1] - this.view[0]));
      this.show(...this.view.map((time) => around + (time - around) * bounded));
    }

    pan(share) {
      this.show(...this.view.map((time) => time + share * (this.view[1] - this.view[0])));
    }

    // The equity is kept for only some bars, so the reading is of the last of those.
    point(time) {
      const { equity, price: closes } = this.data;
      const at = placeOf(equity[0], time ?? this.view[1]);
      this.pointed = time === null ? null : equity[0][at];
      this.part("day").textContent = stamp(equity[0][at]);
      this.part("ours").textContent = growth(equity[1][at]);
      this.part("theirs").textContent = growth(equity[2][at]);
      if (closes) {
        const place = placeOf(closes[0], equity[0][at]);
        const day = closes[0][place] === equity[0][at] ? "" : ` (${stamp(closes[0][place])})`;
        this.part("price").textContent = price(closes[1][place]) + day;
      }
      if (time !== null) this.redraw();
    }

    redraw() {
      for (const plot of this.plots) plot.redraw(false);
    }

    choose(trade, { bring = false } = {}) {
      if (!trade) return;
      this.chosen = trade;
      const title = this.part("trade");
      const isHeldOut = this.data.heldOut && trade.from >= this.data.heldOut;
      title.textContent = title.dataset.title.replace("#", trade.number) + (isHeldOut ? ` · ${title.dataset.heldOut}` : "");
      const element = (name, textContent) => Object.assign(document.createElement(name), { textContent });
      const rows = trade.cells.map((cell, n) => {
        const row = element("div", "");
        row.append(element("dt", this.data.header[n]), element("dd", cell));
        return row;
      });
      this.part("cells").replaceChildren(...rows);
      const room = Math.max(trade.to - trade.from, 2 * this.least);
      if (bring) this.show(trade.from - room, trade.to + room);
      this.redraw();
    }

    step(by) {
      const at = this.trades.indexOf(this.chosen);
      this.choose(at < 0 ? this.trades.at(by > 0 ? 0 : -1) : this.trades[at + by], { bring: true });
    }

    // His hands

    timeAt(clientX) {
      const { left, width } = this.plots[0].over.getBoundingClientRect();
      return this.view[0] + ((clientX - left) / width) * (this.view[1] - this.view[0]);
    }

    tap(clientX) {
      const time = this.timeAt(clientX);
      const distance = (trade) => Math.max(trade.from - time, time - trade.to, 0);
      const near = this.trades.filter((trade) => distance(trade) <= this.timeAt(clientX + REACH_PX) - time);
      this.point(time);
      this.choose(near.sort((one, other) => distance(one) - distance(other))[0]);
    }

    listen() {
      const actions = {
        all: () => this.show(...this.whole),
        heldOut: () => this.show(this.data.heldOut, this.whole[1]),
        in: () => this.zoom(0.5),
        out: () => this.zoom(2),
        previous: () => this.step(-1),
        next: () => this.step(1),
      };
      const keys = { ArrowLeft: () => this.pan(-0.2), ArrowRight: () => this.pan(0.2), "+": actions.in, "=": actions.in, "-": actions.out };
      this.root.addEventListener("click", ({ target }) => {
        const { do: action, trade: number } = target.closest("button")?.dataset ?? {};
        actions[action]?.();
        if (!number) return;
        this.choose(this.trades.find((trade) => trade.number === Number(number)), { bring: true });
        this.root.scrollIntoView();
      });
      this.surface.addEventListener("keydown", (event) => {
        if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        keys[event.key]();
      });
      // A trackpad's pinch comes as a wheel with Ctrl. A plain wheel scrolls the page.
      this.surface.addEventListener("wheel", (event) => {
        if (!event.ctrlKey) return;
        event.preventDefault();
        this.zoom(Math.exp(Math.max(-0.5, Math.min(event.deltaY / 100, 0.5))), this.timeAt(event.clientX));
      }, { passive: false });
      matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
      this.followFingers();
    }

    followFingers() {
      const fingers = new Map();
      let moved = 0;
      this.surface.addEventListener("pointerdown", (event) => {
        if (event.button) return;
        moved = fingers.size ? Infinity : 0;
        fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
        this.surface.setPointerCapture(event.pointerId);
      });
      this.surface.addEventListener("pointermove", ({ pointerId, clientX: x, clientY: y }) => {
        const before = fingers.get(pointerId);
        if (!before) return this.point(this.timeAt(x));
        fingers.set(pointerId, { x, y });
        moved += Math.abs(x - before.x);
        const other = [...fingers].find(([id]) => id !== pointerId)?.[1];
        const apart = (finger) => Math.max(Math.hypot(finger.x - other.x, finger.y - other.y), REACH_PX);
        if (other) this.zoom(apart(before) / apart({ x, y }), this.timeAt(other.x));
        else if (moved > TAP_PX) this.pan((before.x - x) / this.plots[0].over.clientWidth);
      });
      this.surface.addEventListener("pointerup", (event) => {
        if (fingers.delete(event.pointerId) && moved <= TAP_PX) this.tap(event.clientX);
      });
      this.surface.addEventListener("pointercancel", (event) => fingers.delete(event.pointerId));
      // Or the browser would take a pinch that is not level for a scroll.
      this.surface.addEventListener("touchmove", (event) => event.touches.length > 1 && event.preventDefault(), { passive: false });
    }
  }

  async function start(root) {
    started.add(root);
    const data = await fetch(root.dataset.curve).then((response) => response.ok && response.json()).catch(() => null);
    root.querySelector("[data-failed]").hidden = Boolean(data);
    if (data) new Chart(root, data);
    else started.delete(root); // the next update tries again
  }

  const startAll = () => document.querySelectorAll("[data-curve]").forEach((root) => started.has(root) || start(root));
  document.addEventListener("console:updated", startAll);
  startAll();
})();
