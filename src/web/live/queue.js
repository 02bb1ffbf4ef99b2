// The queue view: a page of jobs. The daemon does the searching, and the rest never leave it.
/* exported QueueView */
"use strict";

const JOBS_PER_PAGE = 50;
const JOB_FIELDS = ["id", "name", "user", "queue", "state", "suspended", "nodes", "cpus", "time", "started", "ended",
    "promised_start", "exit_code", "cause", "note", "array", "counts"];

/** @type {Record<string, {method: string, states?: string[]}>} */
const STATE_FILTERS = {
    running: { method: "list", states: ["starting", "running"] },
    waiting: { method: "list", states: ["queued", "blocked"] },
    held: { method: "list", states: ["held"] },
    finished: { method: "history" },
    failed: { method: "history", states: ["failed", "timed_out", "out_of_memory", "lost"] },
};

/** @type {Column<Job>[]} */
const JOB_COLUMNS = [
    ["Job", job => jobLink(job.id, job.array ? `${job.id}[${job.array}]` : job.id), "cut"],
    ["Name", job => printable(job.name), "cut"],
    ["User", job => job.user, "cut spare"],
    ["Queue", job => job.queue, "cut extra"],
    ["State", job => badge(stateOf(job))],
    ["Cpus", cpusText, "number spare"],
    ["Time", timeUsed, "extra"],
    ["Why, and when", newsOf, "rest"],
];

/** @param {Job} job */
function timeUsed(job) {
    const limit = job.time === null ? "" : lengthText(job.time);
    if (job.started === null || job.array || job.cause)
        return make("small", limit ? `up to ${limit}` : "no limit");
    const used = (job.ended || daemon.now() / SECOND) - job.started;
    const progress = job.time && !job.ended ? meter(used / job.time) : "";
    return [progress, lengthText(used), make("small", limit && ` of ${limit}`)];
}

/** @param {Job} job */
function newsOf(job) {
    const start = job.cause ? startText(job) : "";
    const parts = [
        countsText(job),
        job.cause && causeText(job.cause),
        start && styled("span", job.promised_start ? "when promise" : "when", start),
        job.ended && `ended ${distanceText(job.ended)}`,
        job.note ? printable(job.note) : job.exit_code && job.state === "failed" && `exit code ${job.exit_code}`,
    ];
    return parts.flatMap(part => (part ? [" · ", part] : [])).slice(1);
}

class QueueView {
    constructor() {
        /** That of each page up to the one in view, and of the one after if there is one. */
        this.cursors = /** @type {unknown[]} */ ([null]);
        this.page = 0;
        this.filters = "";
        /** @type {Job[]} */
        this.jobs = [];
        /** @type {Map<string, Start>} */
        this.estimates = new Map();
        this.isEstimating = false;
        element("previous-jobs").onclick = () => this.turn(-1);
        element("next-jobs").onclick = () => this.turn(1);
    }

    /** @param {number} step */
    turn(step) {
        this.page = Math.min(Math.max(this.page + step, 0), this.cursors.length - 1);
        refreshers.view.now();
    }

    /** A search for an id finds that job whatever its state, and an array's elements in its place. */
    question() {
        const search = route.get("search");
        const { method, states } = STATE_FILTERS[route.get("state")] || { method: "list" };
        const isId = /^[1-9]\d{0,14}(\.\d{1,9})?$/.test(search);
        const found = isId ? { ids: [search], all: !route.get("state"), expand: true } : { name: route.pattern() };
        const [user, queue] = ["user", "queue"].map(name => route.get(name) || null);
        return { method, params: { ...found, states, user, queue } };
    }

    /** @param {AbortSignal} signal */
    async refresh(signal) {
        const { method, params } = this.question();
        const filters = JSON.stringify([method, params]);
        if (filters !== this.filters) {
            Object.assign(this, { filters, cursors: [null], page: 0 });
            fill("jobs-range", "Searching…");
        }
        const isMine = params.user === daemon.caller.name;
        element("mine").setAttribute("href", route.with({ user: isMine ? "" : daemon.caller.name }));
        element("mine").toggleAttribute("aria-current", isMine);

        /** @type {Job[]} */
        const jobs = [];
        let cursor = this.cursors[this.page];
        do {
            const limit = JOBS_PER_PAGE - jobs.length;
            const reply = await daemon.call(method, { ...params, fields: JOB_FIELDS, limit, cursor }, signal);
            jobs.push(...reply.jobs);
            cursor = reply.cursor;
        } while (cursor && jobs.length < JOBS_PER_PAGE);
        this.cursors.splice(this.page + 1, Infinity, ...(cursor ? [cursor] : []));
        this.jobs = jobs;
        this.draw();
        this.estimate();
        await this.offerQueues(signal);
    }

    draw() {
        const { jobs, page } = this;
        const isFiltered = ["search", "state", "user", "queue"].some(name => route.get(name));
        const ifEmpty = page > 0 ? "There are no more jobs." : isFiltered ? "No job matches." : "The queue is empty.";
        fill("jobs", table(JOB_COLUMNS, jobs.map(job => ({ ...this.estimates.get(job.id), ...job })), ifEmpty));
        const hasPages = this.cursors.length > 1;
        fill("jobs-range", hasPages ? `Page ${page + 1}` : jobs.length > 0 ? plural(jobs.length, "job") : "");
        Object.assign(element("previous-jobs"), { hidden: !hasPages, disabled: page === 0 });
        Object.assign(element("next-jobs"), { hidden: !hasPages, disabled: page + 1 === this.cursors.length });
    }

    /** Estimates take the daemon up to a second, so the rows do not wait for them. */
    async estimate() {
        const waiting = () => this.jobs.filter(job => job.cause && job.state !== "held").map(job => job.id);
        const ids = waiting();
        if (this.isEstimating || ids.length === 0)
            return;
        this.isEstimating = true;
        /** @type {{jobs: Job[]} | null} */
        const reply = await daemon.call("list", { ids, fields: ["id", "planned_start", "rough_estimate"] })
            .catch(() => null);
        this.isEstimating = false;
        this.estimates = new Map(reply?.jobs.map(job => [job.id, job]));
        this.draw();
        if (reply && waiting().some(id => !ids.includes(id)))
            this.estimate();
    }

    /** @param {AbortSignal} signal */
    async offerQueues(signal) {
        /** @type {QueueFigures[]} */
        const queues = await daemon.call("queues", {}, signal);
        fill("queue-choice", new Option("Any queue", ""), ...queues.map(({ name }) => new Option(name)));
        Object.assign(element("queue-choice"), { value: route.get("queue"), hidden: queues.length < 2 });
    }
}
