// A page's data in the forms that the charts need. No drawing is done here.
/* exported Model, meanLoads, placeOnCpus */
"use strict";

/** @param {number} seconds */
function milliseconds(seconds) {
    return Math.round(seconds * SECOND);
}

class Model {
    /** @param {ReportData} data */
    constructor(data) {
        const jobs = data.jobs;
        this.data = data;
        this.count = jobs.id.length;
        this.cpus = Float64Array.from(jobs.shape, shape => data.shapes[shape].cpus);
        this.wait = Float64Array.from(jobs.wait, milliseconds);

        let clock = 0;
        this.submit = Float64Array.from(jobs.gap, gap => (clock += milliseconds(gap)));
        this.start = this.submit.map((submit, job) => submit + this.wait[job]);
        this.end = this.start.map((start, job) => start + milliseconds(jobs.length[job]));
        this.from = this.count > 0 ? this.submit[0] : 0;
        this.to = this.end.reduce((last, end) => Math.max(last, end), this.from + SECOND);

        const all = Uint32Array.from(jobs.id.keys());
        /** @type {Spans} */
        this.waiting = { job: all, start: this.submit, end: this.start };
        this.running = this.listRuns(all);
        this.users = this.sumUp("user");
    }

    /**
     * @param {Uint32Array} all
     * @returns {Spans}
     */
    listRuns(all) {
        const listed = this.data.stretches;
        const repeated = new Set(listed.map(run => run[0]));
        const once = all.filter(job => !repeated.has(job));
        /**
         * @param {Float64Array} times of each job
         * @param {number} column
         */
        const join = (times, column) => new Float64Array(once.length + listed.length).map((_, i) =>
            (i < once.length ? times[once[i]] : milliseconds(listed[i - once.length][column])));
        const job = Uint32Array.from([...once, ...listed.map(run => run[0])]);
        return { job, start: join(this.start, 1), end: join(this.end, 2) };
    }

    /** @param {number} job */
    shapeOf(job) {
        return this.data.shapes[this.data.jobs.shape[job]];
    }

    /**
     * Totals for each user or queue, those with most cpu time first.
     * @param {"user" | "queue"} key
     */
    sumUp(key) {
        const fresh = (name = "") => ({ name, jobs: 0, cpuTime: 0, wait: 0, maxWait: 0 });
        /** @type {Map<string, ReturnType<fresh>>} */
        const totals = new Map();
        const ofShape = this.data.shapes.map(shape => {
            const total = totals.get(shape[key]) || fresh(shape[key]);
            totals.set(shape[key], total);
            return total;
        });
        this.data.jobs.shape.forEach((shape, job) => {
            ofShape[shape].jobs++;
            ofShape[shape].wait += this.wait[job];
            ofShape[shape].maxWait = Math.max(ofShape[shape].maxWait, this.wait[job]);
        });
        const { job, start, end } = this.running;
        job.forEach((own, i) => {
            ofShape[this.data.jobs.shape[own]].cpuTime += (end[i] - start[i]) * this.cpus[own];
        });
        return [...totals.values()].filter(total => total.jobs > 0).sort((a, b) => b.cpuTime - a.cpuTime);
    }

    /**
     * @param {"user" | "queue"} key
     * @returns {Colouring}
     */
    colouringBy(key) {
        const all = this.sumUp(key).map(total => total.name);
        const names = all.slice(0, PALETTE.length);
        const colours = PALETTE.slice(0, names.length);
        const ofShape = this.data.shapes.map(shape =>
            (names.includes(shape[key]) ? names.indexOf(shape[key]) : names.length));
        if (all.length > names.length) {
            names.push(`${all.length - names.length} more`);
            colours.push(MUTED);
        }
        return { names, colours, kindOf: Uint8Array.from(this.data.jobs.shape, shape => ofShape[shape]) };
    }

    /** @returns {Colouring} */
    colouringByWait() {
        const bounds = [MINUTE, HOUR, 6 * HOUR, DAY, Infinity];
        return {
            names: ["waited under 1m", "under 1h", "under 6h", "under 1d", "longer"],
            colours: ["#c5d6ea", "#74a3d4", "#e3c13f", "#f09436", "#c0392b"],
            kindOf: Uint8Array.from(this.wait, wait => bounds.findIndex(bound => wait < bound)),
        };
    }
}

/**
 * For each kind of job, and each of `bins` equal parts of the view: the mean over that time of the
 * summed weights of its spans. It takes one step a span, however long that is.
 * @param {Spans} spans
 * @param {Viewport} view
 * @param {number} bins
 * @param {{weights?: Float64Array, colouring?: Colouring}} by a job weighs 1, and all are of a kind
 */
function meanLoads(spans, view, bins, { weights, colouring }) {
    const scale = bins / (view.to - view.from);
    const kinds = colouring ? colouring.names.length : 1;
    const steps = Array.from({ length: kinds }, () => new Float64Array(bins + 2));
    /** @type {(row: Float64Array, time: number, weight: number) => void} */
    const step = (row, time, weight) => {
        const at = Math.min(Math.max((time - view.from) * scale, 0), bins);
        const bin = Math.floor(at);
        row[bin] += weight * (bin + 1 - at);
        row[bin + 1] += weight * (at - bin);
    };
    for (let i = 0; i < spans.job.length; i++) {
        if (spans.end[i] <= view.from || spans.start[i] >= view.to)
            continue;
        const job = spans.job[i];
        const row = steps[colouring ? colouring.kindOf[job] : 0];
        step(row, spans.start[i], weights ? weights[job] : 1);
        step(row, spans.end[i], weights ? -weights[job] : -1);
    }
    return steps.map(row => {
        let load = 0;
        return row.subarray(0, bins).map(change => Math.round((load += change) * 1e6) / 1e6 + 0);
    });
}

/** The free cpus, as sorted ranges that do not touch. */
class FreeCpus {
    constructor() {
        this.lows = [0];
        this.highs = [Infinity];
    }

    /**
     * Takes the lowest range that holds them all, or else the lowest cpus that are free.
     * @param {number} count
     * @param {number} size of the machine
     * @param {(low: number, high: number) => void} take
     */
    take(count, size, take) {
        const { lows, highs } = this;
        const at = Math.max(0, lows.findIndex((low, i) => Math.min(highs[i], size) - low >= count));
        for (let left = count; left > 0;) {
            const part = Math.min(left, highs[at] - lows[at]);
            take(lows[at], lows[at] + part);
            left -= part;
            lows[at] += part;
            if (lows[at] === highs[at]) {
                lows.splice(at, 1);
                highs.splice(at, 1);
            }
        }
    }

    /**
     * @param {number} low
     * @param {number} high
     */
    release(low, high) {
        const { lows, highs } = this;
        const next = lows.findIndex(other => other >= high);
        const first = highs[next - 1] === low ? next - 1 : next;
        const end = lows[next] === high ? next + 1 : next;
        lows.splice(first, end - first, first < next ? lows[first] : low);
        highs.splice(first, end - first, end > next ? highs[next] : high);
    }
}

/**
 * Gives each run cpus of its own, for drawing. They are not those of the real nodes.
 * @param {Model} model
 * @returns {Blocks}
 */
function placeOnCpus(model) {
    const { job, start, end } = model.running;
    const lasting = Uint32Array.from(job.keys()).filter(span => end[span] > start[span]);
    const byStart = lasting.slice().sort((a, b) => start[a] - start[b] || a - b);
    const byEnd = lasting.sort((a, b) => end[a] - end[b]);
    /** @type {Blocks} */
    const blocks = { span: [], low: [], high: [] };
    const firstBlock = new Uint32Array(job.length);
    const free = new FreeCpus();
    let ended = 0;
    for (const span of byStart) {
        for (; end[byEnd[ended]] <= start[span]; ended++) {
            for (let i = firstBlock[byEnd[ended]]; blocks.span[i] === byEnd[ended]; i++)
                free.release(blocks.low[i], blocks.high[i]);
        }
        firstBlock[span] = blocks.span.length;
        free.take(model.cpus[job[span]], model.data.cpus, (low, high) => {
            blocks.span.push(span);
            blocks.low.push(low);
            blocks.high.push(high);
        });
    }
    return blocks;
}
