// A page of the calendar as rectangles, with a row for each node. No drawing is done here.
/* exported Agenda */
"use strict";

/** Where a job with no time limit ends. */
const FOREVER = Number.MAX_SAFE_INTEGER;
/** The part of a row that stands for a reservation of only memory or GPUs. */
const SHARE_WITHOUT_CPUS = 0.2;

class Agenda {
    /**
     * @param {CalendarPage} page
     * @param {Reservation[]} reservations
     * @param {number} now
     */
    constructor(page, reservations, now) {
        this.now = now;
        this.nodes = page.nodes;
        this.jobs = datedBookings(page.jobs);
        /** @type {Spans} */
        this.spans = {
            job: Uint32Array.from(this.jobs.keys()),
            start: Float64Array.from(this.jobs, job => milliseconds(job.start || 0)),
            end: Float64Array.from(this.jobs, job =>
                (job.end === null ? FOREVER : Math.max(milliseconds(job.end), now + 1))),
        };
        /** @type {Map<string, number[]>} */
        const onNode = new Map(page.nodes.map(node => [node.name, []]));
        this.jobs.forEach((job, at) => job.nodes.forEach(name => onNode.get(name)?.push(at)));
        this.patches = joinPatches([...onNode.values()].flatMap((own, row) => this.placeOnRow(own, row)));
        this.reserved = reservations.flatMap(reservation => this.reservedRows(reservation));
    }

    /**
     * Running jobs are stacked with the longest first, so that the room they free is in one piece.
     * @param {number[]} own places in `jobs`
     * @param {number} row
     * @returns {Patch[]}
     */
    placeOnRow(own, row) {
        const { start, end } = this.spans;
        const job = Uint32Array.from(own).sort((a, b) => end[b] - end[a] || start[a] - start[b]);
        const spans = {
            job: job.map((_, i) => i),
            start: Float64Array.from(job, at => Math.max(start[at], this.now)),
            end: Float64Array.from(job, at => end[at]),
        };
        const { span, low, high } = placeOnCpus(spans, Array.from(job, at => this.jobs[at].cpus), this.nodes[row].cpus);
        const size = Math.max(this.nodes[row].cpus, ...high);
        return span.map((i, block) => ({
            job: this.jobs[job[i]],
            from: start[job[i]],
            to: end[job[i]],
            low: row + low[block] / size,
            high: row + high[block] / size,
        }));
    }

    /**
     * One rectangle for each run of whole nodes, and one for each part of a node.
     * @param {Reservation} reservation
     */
    reservedRows(reservation) {
        const { start, end, nodes, cpus, mem, gpus } = reservation;
        /** @type {(Viewport & {reservation: Reservation})[]} */
        const found = [];
        this.nodes.forEach((node, row) => {
            if (nodes && !nodes.includes(node.name))
                return;
            const share = cpus + mem + gpus === 0 ? 1 : Math.min(cpus / node.cpus, 1) || SHARE_WITHOUT_CPUS;
            const low = row + 1 - share;
            if (found[found.length - 1]?.high === low)
                found[found.length - 1].high++;
            else
                found.push({ reservation, from: milliseconds(start), to: milliseconds(end), low, high: row + 1 });
        });
        return found;
    }

    /** The time that is worth a first look: every promise begun, and most jobs ended. */
    horizon() {
        const ends = this.spans.end.filter(end => end < FOREVER).sort();
        const usual = (ends[Math.floor(0.8 * ends.length)] || this.now + HOUR) - this.now;
        const lastStart = this.spans.start.reduce((last, start) => Math.max(last, start), this.now) - this.now;
        const least = Math.max(1.1 * usual, 1.4 * lastStart);
        const lengths = [1, 5, 15, 30, 60, 120, 180, 240, 360, 480, 720, 1080].map(minutes => minutes * MINUTE);
        return lengths.find(length => length >= least) || Math.ceil(least / DAY) * DAY;
    }

    /** The first and last times that it has. */
    extent() {
        const { start, end } = this.spans;
        const times = [this.now, ...start, ...end.filter(time => time < FOREVER), ...this.reserved.map(({ to }) => to)];
        return { from: Math.min(...times), to: Math.max(...times) };
    }
}

/**
 * A promised job that is planned to start sooner is shown once, where it is planned. One that holds
 * a place and not a time is left out.
 * @param {Booking[]} bookings
 */
function datedBookings(bookings) {
    /** @type {Map<string, Booking>} */
    const byJob = new Map();
    for (const booking of bookings.filter(({ start }) => start !== null)) {
        const key = `${booking.id} ${booking.kind === "running"}`;
        if ((booking.start || 0) < (byJob.get(key)?.start || Infinity))
            byJob.set(key, booking);
    }
    return [...byJob.values()].map(job =>
        (job.kind === "planned" && job.promised_start ? { ...job, kind: /** @type {const} */ ("promised") } : job));
}

/**
 * Joins a job's rectangles that touch, as on neighbouring nodes.
 * @param {Patch[]} patches row by row
 */
function joinPatches(patches) {
    /** @type {Map<Booking, Patch>} */
    const latest = new Map();
    return patches.filter(patch => {
        const above = latest.get(patch.job);
        if (above?.high === patch.low) {
            above.high = patch.high;
            return false;
        }
        latest.set(patch.job, patch);
        return true;
    }).sort((a, b) => a.low - b.low || a.from - b.from);
}
