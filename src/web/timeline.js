// The report's charts over time: schedule, utilization, queue and shares.
/* exported Timeline */
"use strict";

class Timeline extends TimeCharts {
    /**
     * @param {Model} model
     * @param {(timeline: Timeline) => void} onChange
     */
    constructor(model, onChange) {
        super({ from: model.from, to: model.to, low: 0, high: model.data.cpus }, model.data.dated);
        this.model = model;
        this.onChange = onChange;
        this.picture = new SchedulePicture(model);
        this.byUser = model.colouringBy("user");
        this.colouring = this.byUser;

        const percent = { max: 100, unit: "%" };
        this.schedule = this.addChart("schedule", { ticks: 9, paint: chart => this.paintSchedule(chart) });
        this.utilization = this.addChart("utilization", percent);
        this.queue = this.addChart("queue", {});
        this.shares = this.addChart("shares", percent);
        this.byCpus = this.schedule;
        this.draw();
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
        /** @type {(label: string, colour: string, loads: Float64Array, scale: number) => object} */
        const area = (label, colour, loads, scale) => areaSeries(view, { label, colour, loads, scale });
        const percent = 100 / model.data.cpus;
        const { names, colours } = this.byUser;
        const held = meanLoads(model.running, view, BINS, { weights: model.cpus, colouring: this.byUser });
        const busy = new Float64Array(BINS).map((_, bin) => held.reduce((sum, loads) => sum + loads[bin], 0));
        const [waiting] = meanLoads(model.waiting, view, BINS, {});
        this.utilization.data.datasets = [area("cpus busy", ACCENT, busy, percent)];
        this.queue.data.datasets = [area("jobs waiting", PALETTE[1], waiting, 1)];
        this.shares.data.datasets = held.map((loads, kind) => area(names[kind], colours[kind], loads, percent));
        this.meanUtilization = busy.reduce((sum, load) => sum + load) / BINS / model.data.cpus;
        this.meanQueue = waiting.reduce((sum, load) => sum + load) / BINS;

        Object.assign(this.schedule.options.scales.y, { min: view.low, max: view.high });
        super.draw();
        this.onChange(this);
    }

    /** @param {number} job */
    showJob(job) {
        const { submit, end } = this.model;
        const margin = (end[job] - submit[job]) / 2;
        this.picture.marked = job;
        this.show({ ...this.whole, from: submit[job] - margin, to: end[job] + margin });
    }
}
