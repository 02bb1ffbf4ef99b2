// Sums and places for jobs' stretches of time. No drawing is done here.
/* exported meanLoads, placeOnCpus */
"use strict";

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
 * Gives each span cpus of its own, for drawing. They are not those of the real nodes.
 * @param {Spans} spans
 * @param {ArrayLike<number>} cpus of each job
 * @param {number} size of the machine or the node
 * @returns {Blocks}
 */
function placeOnCpus({ job, start, end }, cpus, size) {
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
        free.take(cpus[job[span]], size, (low, high) => {
            blocks.span.push(span);
            blocks.low.push(low);
            blocks.high.push(high);
        });
    }
    return blocks;
}
