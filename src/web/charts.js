// What the charts of both pages have in common.
/* exported setUpCharts, drawPercents, areaSeries, wireTip, BINS, TimeCharts */
"use strict";

const AXIS_WIDTH = 56;
const BINS = 400;

function setUpCharts() {
    const colours = { color: () => themeColour("soft"), borderColor: () => themeColour("faint") };
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, ...colours });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    matchMedia("(prefers-color-scheme: dark)").onchange = () =>
        Object.values(Chart.instances).forEach(chart => chart.update());
}

/**
 * Drawn again on the same canvas, it takes the place of what was there.
 * @param {string} id of a canvas
 * @param {"bar" | "line"} type
 * @param {string[]} labels
 * @param {{label: string, colour: string, shares: number[]}[]} series
 */
function drawPercents(id, type, labels, series) {
    const datasets = series.map(({ label, colour, shares }) =>
        ({ label, data: shares, backgroundColor: colour, borderColor: colour, pointRadius: 2, clip: 8 }));
    Chart.getChart(id)?.destroy();
    return new Chart(/** @type {HTMLCanvasElement} */ (element(id)), {
        type,
        data: { labels, datasets },
        options: {
            interaction: { mode: "index", intersect: false },
            scales: {
                x: { grid: { display: false } },
                y: {
                    min: 0,
                    max: type === "line" ? 100 : undefined,
                    ticks: { maxTicksLimit: 6, callback: share => `${share}%` },
                },
            },
            plugins: {
                legend: { display: series.length > 1 || type === "line", position: "bottom", labels: { boxWidth: 12 } },
                tooltip: { callbacks: { label: item => `${item.dataset.label}: ${percentText(item.parsed.y / 100)}` } },
            },
        },
    });
}

/**
 * @param {Viewport} view
 * @param {{label: string, colour: string, loads: Float64Array, scale: number}} series in BINS parts
 */
function areaSeries({ from, to }, { label, colour, loads, scale }) {
    return {
        label,
        data: Array.from(loads, (load, bin) => ({ x: from + ((bin + 0.5) * (to - from)) / BINS, y: load * scale })),
        backgroundColor: colour,
        borderWidth: 0,
        pointRadius: 0,
        pointHoverRadius: 0,
        fill: "stack",
    };
}

/**
 * The time and the height at which an event points, within the chart's area.
 * @param {AnyChart} chart
 * @param {MouseEvent} event
 */
function pointOf(chart, event) {
    const canvas = chart.canvas.getBoundingClientRect();
    const { left, right, top, bottom } = chart.chartArea;
    const x = Math.min(Math.max(event.clientX - canvas.left, left), right);
    const y = Math.min(Math.max(event.clientY - canvas.top, top), bottom);
    const isInside = x > left && x < right && y > top && y < bottom;
    const time = chart.scales.x.getValueForPixel(x) || 0;
    return { x, y, isInside, time, height: chart.scales.y.getValueForPixel(y) || 0 };
}

/**
 * Shows #tip beside the pointer.
 * @param {AnyChart} chart
 * @param {(point: ReturnType<typeof pointOf>) => string[][]} describe what is there, as labels and texts
 */
function wireTip(chart, describe) {
    const tip = element("tip");
    const canvas = chart.canvas;
    canvas.addEventListener("pointermove", event => {
        const point = pointOf(chart, event);
        const pairs = point.isInside && !event.buttons ? describe(point) : [];
        tip.hidden = pairs.length === 0;
        fillPairs(tip, pairs);
        const isRight = point.x > canvas.clientWidth / 2;
        tip.style.left = `${Math.max(0, isRight ? point.x - tip.offsetWidth - 14 : point.x + 14)}px`;
        tip.style.top = `${Math.max(0, Math.min(point.y, canvas.clientHeight - tip.offsetHeight))}px`;
    });
    canvas.addEventListener("pointerleave", () => (tip.hidden = true));
}

/** Charts over time, which zoom together: by pointer, and by the page's five buttons for that. */
class TimeCharts {
    /**
     * @param {Viewport} whole
     * @param {boolean} dated
     */
    constructor(whole, dated) {
        this.whole = whole;
        this.view = whole;
        this.dated = dated;
        this.isDue = false;
        /** All charts keep the same margins, so that their times line up. */
        this.margins = { left: AXIS_WIDTH, right: AXIS_WIDTH };
        this.labelWidth = 120;
        /** @type {AnyChart[]} */
        this.charts = [];
        /** @type {AnyChart | null} */
        this.byCpus = null;
        element("earlier").onclick = () => this.pan(-0.5);
        element("later").onclick = () => this.pan(0.5);
        element("zoom-in").onclick = () => this.zoom(0.5);
        element("zoom-out").onclick = () => this.zoom(2);
        element("whole").onclick = () => this.reset();
    }

    /**
     * @param {string} id of a canvas
     * @param {{max?: number, unit?: string, ticks?: number, paint?: (chart: AnyChart) => void}} kind
     * @returns {AnyChart}
     */
    addChart(id, { max, unit = "", ticks = 5, paint }) {
        const dated = this.dated;
        let grain = SECOND;
        const chart = new Chart(/** @type {HTMLCanvasElement} */ (element(id)), {
            type: "line",
            data: { datasets: [] },
            plugins: paint ? [{ id, beforeDatasetsDraw: paint }] : [],
            options: {
                parsing: false,
                layout: { autoPadding: false, padding: { top: 8 } },
                interaction: { mode: "index", intersect: false },
                scales: {
                    x: {
                        type: "linear",
                        afterBuildTicks: axis => {
                            const most = Math.max(1.5, (axis.chart.width - 2 * AXIS_WIDTH) / this.labelWidth);
                            const { times, step } = timeTicks(axis.min, axis.max, most, dated);
                            axis.ticks = times.map(value => ({ value }));
                            grain = step;
                        },
                        afterFit: axis => Object.assign(axis, { paddingLeft: 0, paddingRight: this.margins.right }),
                        ticks: { maxRotation: 0, autoSkip: false, callback: time => this.labelOf(+time, grain) },
                    },
                    y: {
                        min: 0,
                        max,
                        stacked: true,
                        afterFit: axis => Object.assign(axis, { width: this.margins.left }),
                        ticks: {
                            maxTicksLimit: ticks,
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
        this.charts.push(chart);
        this.listen(chart);
        return chart;
    }

    /**
     * @param {number} time of a tick
     * @param {number} step between ticks
     */
    labelOf(time, step) {
        return tickText(time, this.dated, step);
    }

    draw() {
        for (const chart of this.charts) {
            Object.assign(chart.options.scales.x, { min: this.view.from, max: this.view.to });
            chart.update();
        }
    }

    reset() {
        this.show(this.whole);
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

    /**
     * A drag zooms to its times, and if it has some height also to its cpus, on a chart that has them.
     * @param {AnyChart} chart
     * @param {PointerEvent} press
     */
    drag(chart, press) {
        const canvas = chart.canvas;
        const first = pointOf(chart, press);
        const box = make("div");
        box.className = "selection";
        canvas.after(box);
        canvas.setPointerCapture(press.pointerId);
        /** @param {{y: number}} point */
        const picksCpus = point => chart === this.byCpus && Math.abs(point.y - first.y) > 24;
        canvas.onpointermove = event => {
            const point = pointOf(chart, event);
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
            const last = pointOf(chart, event);
            if (event.type === "pointercancel" || Math.abs(last.x - first.x) < 4)
                return;
            this.show({ from: Math.min(first.time, last.time), to: Math.max(first.time, last.time) });
            const [low, high] = [first.height, last.height].sort((a, b) => a - b);
            if (picksCpus(last))
                this.show({ low: Math.floor(low), high: Math.ceil(high) });
        };
    }

    /** @param {AnyChart} chart */
    listen(chart) {
        const canvas = chart.canvas;
        canvas.addEventListener("pointerdown", event => event.button === 0 && this.drag(chart, event));
        canvas.addEventListener("dblclick", () => this.reset());
        // The plain wheel is left to scroll the page. A pinch comes as a wheel with Ctrl.
        canvas.addEventListener("wheel", event => {
            if (event.ctrlKey)
                this.zoom(Math.exp(Math.min(Math.max(event.deltaY / 100, -0.4), 0.4)), pointOf(chart, event).time);
            else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
                this.pan(event.deltaX / chart.width);
            else
                return;
            event.preventDefault();
        });
    }
}
