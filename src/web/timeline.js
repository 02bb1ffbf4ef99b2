// The charts over time: schedule, utilization, queue and shares. They zoom together.
/* exported Timeline */
"use strict";

const AXIS_WIDTH = 56;

class Timeline {
    /**
     * @param {Model} model
     * @param {() => void} onChange
     */
    constructor(model, onChange) {
        this.model = model;
        this.onChange = onChange;
        this.picture = new SchedulePicture(model);
        this.byUser = model.colouringBy("user");
        this.colouring = this.byUser;
        /** @type {Viewport} */
        this.whole = { from: model.from, to: model.to, low: 0, high: model.data.cpus };
        this.view = this.whole;
        this.isDue = false;

        const percent = { min: 0, max: 100, unit: "%" };
        this.schedule = this.makeChart("schedule", { min: 0, max: model.data.cpus, unit: "" });
        this.utilization = this.makeChart("utilization", percent);
        this.queue = this.makeChart("queue", { min: 0, unit: "" });
        this.shares = this.makeChart("shares", percent);
        this.charts = [this.schedule, this.utilization, this.queue, this.shares];
        this.charts.forEach(chart => this.listen(chart));
        this.draw();
    }

    /**
     * @param {string} id of a canvas
     * @param {{min: number, max?: number, unit: string}} range
     * @returns {AnyChart}
     */
    makeChart(id, { min, max, unit }) {
        const dated = this.model.data.dated;
        const isSchedule = id === "schedule";
        let grain = SECOND;
        return new Chart(/** @type {HTMLCanvasElement} */ (element(id)), {
            type: "line",
            data: { datasets: [] },
            plugins: isSchedule ? [{ id, beforeDatasetsDraw: chart => this.paintSchedule(chart) }] : [],
            options: {
                parsing: false,
                layout: { autoPadding: false, padding: { top: 8 } },
                interaction: { mode: "index", intersect: false },
                scales: {
                    x: {
                        type: "linear",
                        afterBuildTicks: axis => {
                            const most = Math.max(1.5, (axis.chart.width - 2 * AXIS_WIDTH) / 120);
                            const { times, step } = timeTicks(axis.min, axis.max, most, dated);
                            axis.ticks = times.map(value => ({ value }));
                            grain = step;
                        },
                        // All charts keep the same margins, so that their times line up.
                        afterFit: axis => Object.assign(axis, { paddingLeft: 0, paddingRight: AXIS_WIDTH }),
                        ticks: { maxRotation: 0, autoSkip: false, callback: time => tickText(+time, dated, grain) },
                    },
                    y: {
                        min,
                        max,
                        stacked: true,
                        afterFit: axis => Object.assign(axis, { width: AXIS_WIDTH }),
                        ticks: {
                            maxTicksLimit: isSchedule ? 9 : 5,
                            precision: 0,
                            includeBounds: false,
                            callback: value => countText(+value) + unit,
                        },
                    },
                },
                plugins: {
                    legend: { display: false },
                    tooltip: {
                        position: "nearest",
                        filter: item => item.parsed.y > 0 || item.datasetIndex === 0,
                        callbacks: {
                            title: items => instantText(items[0].parsed.x, dated),
                            label: item => `${item.dataset.label}: ${countText(item.parsed.y)}${unit}`,
                        },
                    },
                },
            },
        });
    }

    /** @param {AnyChart} chart */
    paintSchedule(chart) {
        const ratio = chart.currentDevicePixelRatio;
        const { left, top, width, height } = chart.chartArea;
        const [across, up] = [width, height].map(size => Math.round(size * ratio));
        if (across > 0 && up > 0) {
            const image = this.picture.paint(this.view, this.colouring, across, up);
            chart.ctx.putImageData(image, Math.round(left * ratio), Math.round(top * ratio));
        }
    }

    draw() {
        const { model, view } = this;
        const bins = 400;
        const width = (view.to - view.from) / bins;
        /** @type {(label: string, colour: string, loads: Float64Array, scale: number) => object} */
        const area = (label, colour, loads, scale) => ({
            label,
            data: Array.from(loads, (load, bin) => ({ x: view.from + (bin + 0.5) * width, y: load * scale })),
            backgroundColor: colour,
            borderWidth: 0,
            pointRadius: 0,
            pointHoverRadius: 0,
            fill: "stack",
        });
        const percent = 100 / model.data.cpus;
        const { names, colours } = this.byUser;
        const held = meanLoads(model.running, view, bins, { weights: model.cpus, colouring: this.byUser });
        const busy = new Float64Array(bins).map((_, bin) => held.reduce((sum, loads) => sum + loads[bin], 0));
        const [waiting] = meanLoads(model.waiting, view, bins, {});
        this.utilization.data.datasets = [area("cpus busy", ACCENT, busy, percent)];
        this.queue.data.datasets = [area("jobs waiting", PALETTE[1], waiting, 1)];
        this.shares.data.datasets = held.map((loads, kind) => area(names[kind], colours[kind], loads, percent));
        this.meanUtilization = busy.reduce((sum, load) => sum + load) / bins / model.data.cpus;
        this.meanQueue = waiting.reduce((sum, load) => sum + load) / bins;

        Object.assign(this.schedule.options.scales.y, { min: view.low, max: view.high });
        for (const chart of this.charts) {
            Object.assign(chart.options.scales.x, { min: view.from, max: view.to });
            chart.update();
        }
    }

    /**
     * Moves the view, within the whole. It is drawn once a frame at most.
     * @param {Partial<Viewport>} wanted
     */
    show(wanted) {
        const { from, to, low, high } = { ...this.view, ...wanted };
        const whole = this.whole;
        const length = Math.min(Math.max(to - from, 100), whole.to - whole.from);
        const start = Math.min(Math.max(from, whole.from), whole.to - length);
        this.view = { from: start, to: start + length, low, high };
        if (this.isDue)
            return;
        this.isDue = true;
        requestAnimationFrame(() => {
            this.isDue = false;
            this.draw();
            this.onChange();
        });
    }

    /**
     * @param {number} factor of the time in view
     * @param {number} fixed the time that stays where it is
     */
    zoom(factor, fixed = (this.view.from + this.view.to) / 2) {
        const { from, to } = this.view;
        this.show({ from: fixed - (fixed - from) * factor, to: fixed + (to - fixed) * factor });
    }

    /** @param {number} share of the time in view */
    pan(share) {
        const { from, to } = this.view;
        this.show({ from: from + (to - from) * share, to: to + (to - from) * share });
    }

    /** @param {number} job */
    showJob(job) {
        const { submit, end } = this.model;
        const margin = (end[job] - submit[job]) / 2;
        this.picture.marked = job;
        this.show({ ...this.whole, from: submit[job] - margin, to: end[job] + margin });
    }

    /**
     * The time and the height at which an event points, within the chart's area.
     * @param {AnyChart} chart
     * @param {MouseEvent} event
     */
    pointOf(chart, event) {
        const canvas = chart.canvas.getBoundingClientRect();
        const { left, right, top, bottom } = chart.chartArea;
        const x = Math.min(Math.max(event.clientX - canvas.left, left), right);
        const y = Math.min(Math.max(event.clientY - canvas.top, top), bottom);
        const isInside = x > left && x < right && y > top && y < bottom;
        const time = chart.scales.x.getValueForPixel(x) || 0;
        return { x, y, isInside, time, cpu: chart.scales.y.getValueForPixel(y) || 0 };
    }

    /**
     * A drag zooms to its times, and on the schedule also to its cpus if it has some height.
     * @param {AnyChart} chart
     * @param {PointerEvent} press
     */
    drag(chart, press) {
        const canvas = chart.canvas;
        const first = this.pointOf(chart, press);
        const box = make("div");
        box.className = "selection";
        canvas.after(box);
        canvas.setPointerCapture(press.pointerId);
        /** @param {{y: number}} point */
        const picksCpus = point => chart === this.schedule && Math.abs(point.y - first.y) > 24;
        canvas.onpointermove = event => {
            const point = this.pointOf(chart, event);
            const [a, b] = picksCpus(point) ? [first.y, point.y] : [chart.chartArea.top, chart.chartArea.bottom];
            Object.assign(box.style, {
                left: `${Math.min(first.x, point.x)}px`,
                width: `${Math.abs(first.x - point.x)}px`,
                top: `${Math.min(a, b)}px`,
                height: `${Math.abs(a - b)}px`,
            });
        };
        canvas.onpointerup = canvas.onpointercancel = event => {
            canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
            box.remove();
            const last = this.pointOf(chart, event);
            if (event.type === "pointercancel" || Math.abs(last.x - first.x) < 4)
                return;
            this.show({ from: Math.min(first.time, last.time), to: Math.max(first.time, last.time) });
            const [low, high] = [first.cpu, last.cpu].sort((a, b) => a - b);
            if (picksCpus(last))
                this.show({ low: Math.floor(low), high: Math.ceil(high) });
        };
    }

    /** @param {AnyChart} chart */
    listen(chart) {
        const canvas = chart.canvas;
        canvas.addEventListener("pointerdown", event => event.button === 0 && this.drag(chart, event));
        canvas.addEventListener("dblclick", () => this.show(this.whole));
        // The plain wheel is left to scroll the page. A pinch comes as a wheel with Ctrl.
        canvas.addEventListener("wheel", event => {
            if (event.ctrlKey)
                this.zoom(Math.exp(Math.min(Math.max(event.deltaY / 100, -0.4), 0.4)), this.pointOf(chart, event).time);
            else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
                this.pan(event.deltaX / chart.width);
            else
                return;
            event.preventDefault();
        });
    }
}
