// The report's data in the forms that the charts need. No drawing is done here.
/* exported Model */
"use strict";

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
        /** @type {Map<string, ReturnType<typeof fresh>>} */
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
