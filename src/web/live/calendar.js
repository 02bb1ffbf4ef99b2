// The calendar view: who has which nodes when, a page of nodes at a time.
/* exported CalendarView */
"use strict";

const ROWS_PER_PAGE = 32;

/** @type {Column<CalendarPage["promises"][0]>[]} */
const PROMISE_COLUMNS = [
    ["Job", job => jobLink(job.id)],
    ["Name", job => printable(job.name), "cut"],
    ["User", job => job.user, "cut spare"],
    ["Cpus", cpusText, "number spare"],
    ["Starts", job => (job.promised_start ? byText(job.promised_start, true) : "when the jobs in its way end")],
];

/** @type {Column<Reservation>[]} */
const RESERVATION_COLUMNS = [
    ["Name", ({ name }) => name, "cut"],
    ["For", reservedFor, "cut spare"],
    ["Nodes", ({ nodes }) => (nodes ? countText(nodes.length) : "all"), "number"],
    ["From", ({ start }) => clockText(start)],
    ["Lasts", ({ start, end }) => lengthText(end - start), "number"],
];

/** @param {Reservation} reservation */
function reservedFor({ users }) {
    return users?.length ? users.join(", ") : "maintenance";
}

/** @param {Booking} job */
function describeBooking(job) {
    const isRunning = job.kind === "running";
    return [
        ["job", job.id],
        ["name", printable(job.name)],
        ["user", job.user],
        ["cpus", `${countText(job.cpus)}${job.nodes.length > 1 ? " on each node" : ""}`],
        [isRunning ? "started" : "planned", momentText(job.start || 0)],
        ["promised", job.promised_start && !isRunning ? byText(job.promised_start, true) : ""],
        ["ends", job.end ? byText(job.end, true) : "it has no time limit"],
    ].filter(([, text]) => text);
}

class CalendarView extends TimeCharts {
    constructor() {
        super({ from: 0, to: 1, low: 0, high: 1 }, true);
        this.agenda = new Agenda({ nodes: [], matching: 0, jobs: [], promises: [], complete: true }, [], 0);
        /** Until the user moves the view, it keeps up with the time. */
        this.isFollowing = true;
        /** @type {Map<string, string>} */
        this.colours = new Map();
        /** The id of the job that the arrow keys are on. */
        this.chosen = "";
        /** @type {string[]} */
        this.blockers = [];
        this.margins.right = 20;
        this.labelWidth = 70;
        this.chart = this.addChart("bookings", { paint: chart => this.paint(chart) });
        this.chart.options.layout.padding.top = 20;
        Object.assign(this.chart.options.scales.y, { reverse: true, grid: { display: false } });
        this.chart.options.scales.y.ticks.display = false;
        this.booked = this.addChart("booked", { max: 100, unit: "%" });

        const canvas = this.chart.canvas;
        wireTip(this.chart, point => this.describe(point));
        canvas.addEventListener("click", (/** @type {MouseEvent} */ event) => {
            const job = this.isDue ? undefined : this.agenda.patches.find(isAt(pointOf(this.chart, event)))?.job;
            if (job)
                location.hash = route.with({ job: job.id });
        });
        canvas.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => this.press(event));
        canvas.addEventListener("blur", () => this.chart.draw());
    }

    /** @param {AbortSignal} signal */
    async refresh(signal) {
        const params = { name: route.pattern(), offset: route.offset(ROWS_PER_PAGE), limit: ROWS_PER_PAGE };
        /** @type {[CalendarPage, Reservation[]]} */
        const [page, reservations] =
            await Promise.all([daemon.call("calendar", params, signal), daemon.call("reservations", {}, signal)]);
        const agenda = (this.agenda = new Agenda(page, reservations, daemon.now()));
        const rows = page.nodes.length;
        const longest = Math.max(0, ...page.nodes.map(node => node.name.length));
        this.margins.left = Math.min(Math.max(AXIS_WIDTH, 7 * longest + 8), innerWidth / 4);
        element("calendar-frame").style.height = `${Math.min(Math.max(44 * rows, 300), 640) + 50}px`;
        this.chart.options.scales.y.max = Math.max(rows, 1);
        this.chooseColours();

        const horizon = agenda.horizon();
        const { from, to } = agenda.extent();
        const first = { from: Math.max(agenda.now - horizon / 5, from - horizon / 30), to: agenda.now + horizon };
        this.whole = { ...this.whole, from: Math.min(from, first.from), to: Math.max(to, first.to) + 2 * horizon };
        this.home = first;
        if (this.isFollowing)
            this.view = { ...this.whole, ...first };
        this.draw();

        element("calendar-filters").hidden = page.matching === 1 && !route.get("search");
        fill("calendar-note", rows === 0 ? "No node has such a name."
            : !page.complete ? "These nodes have too many jobs to show them all. Filter by name to see fewer nodes."
                : page.jobs.length === 0 ? "No job is running or booked here." : "");
        fill("calendar-pages", ...pager("Nodes", page.matching, ROWS_PER_PAGE));
        fill("promises", table(PROMISE_COLUMNS, page.promises, "No job is waiting on a promise."));
        fill("reservations", table(RESERVATION_COLUMNS, reservations, "No room is set aside."));
    }

    /** The caller comes first, then those with most cpus. Users keep their colours while they are in view. */
    chooseColours() {
        /** @type {Map<string, number>} */
        const cpus = new Map();
        for (const { user, cpus: each, nodes } of this.agenda.jobs)
            cpus.set(user, user === daemon.caller.name ? Infinity : (cpus.get(user) || 0) + each * nodes.length);
        this.colours = new Map([...this.colours].filter(([user]) => cpus.has(user)));
        for (const [user] of [...cpus].sort((a, b) => b[1] - a[1])) {
            const free = PALETTE.find(colour => ![...this.colours.values()].includes(colour));
            if (free && !this.colours.has(user))
                this.colours.set(user, free);
        }
        const others = cpus.size > this.colours.size ? [[`${cpus.size - this.colours.size} more`, MUTED]] : [];
        const kinds = [...this.colours, ...others];
        const names = kinds.map(([name]) => name);
        const kindOf = Uint8Array.from(this.agenda.jobs, ({ user }) =>
            (this.colours.has(user) ? names.indexOf(user) : this.colours.size));
        this.colouring = { names, colours: kinds.map(([, colour]) => colour), kindOf };
        fillLegend(element("legend"), this.colouring);
    }

    /** @param {AnyChart} chart */
    paint(chart) {
        const marked = (chart.canvas.matches(":focus-visible") && this.chosen) || route.get("job");
        new AgendaPainter(chart, this.agenda).paint(job => this.colours.get(job.user) || MUTED, marked, this.blockers);
    }

    /** @param {string[]} blockers the jobs in the way of the one that is open */
    emphasize(blockers) {
        this.blockers = blockers;
        this.chart.draw();
    }

    /**
     * Midnight is named by its day.
     * @param {number} time
     * @param {number} step
     */
    labelOf(time, step) {
        const clock = instantText(time, true, Math.min(step, MINUTE)).split(" ")[1];
        return step >= DAY ? instantText(time, true, DAY).slice(5) : clock === "00:00" ? dayText(time) : clock;
    }

    draw() {
        const { agenda, view, colouring } = this;
        if (!colouring)
            return;
        const weights = Float64Array.from(agenda.jobs, job => job.cpus * job.nodes.length);
        const scale = 100 / agenda.nodes.reduce((sum, node) => sum + node.cpus, 0);
        // Jobs that have ended are not in it, so it begins at the present.
        const spans = { ...agenda.spans, start: agenda.spans.start.map(start => Math.max(start, agenda.now)) };
        this.booked.data.datasets = meanLoads(spans, view, BINS, { weights, colouring }).map((loads, kind) =>
            areaSeries(view, { label: colouring.names[kind], colour: colouring.colours[kind], loads, scale }));
        fill("range", `${clockText(view.from / SECOND)} to ${clockText(view.to / SECOND)}`);
        super.draw();
    }

    /** @param {Partial<Viewport>} wanted */
    show(wanted) {
        this.isFollowing = false;
        super.show(wanted);
    }

    reset() {
        super.show(this.home || this.whole);
        this.isFollowing = true;
    }

    /** @param {{time: number, height: number}} point */
    describe(point) {
        const job = this.agenda.patches.find(isAt(point))?.job;
        const reservation = this.agenda.reserved.find(isAt(point))?.reservation;
        this.chart.canvas.style.cursor = job ? "pointer" : "";
        if (job || !reservation)
            return job ? describeBooking(job) : [];
        return [["reserved", reservation.name], ["for", reservedFor(reservation)],
            ["from", momentText(reservation.start)], ["until", momentText(reservation.end)]];
    }

    /** @param {number} step among the jobs, from the top down */
    choose(step) {
        const jobs = [...new Map(this.agenda.patches.map(({ job }) => [job.id, job])).values()];
        const job = jobs[Math.min(Math.max(jobs.findIndex(({ id }) => id === this.chosen) + step, 0), jobs.length - 1)];
        this.chosen = job?.id || "";
        fill("chosen", job ? describeBooking(job).map(pair => pair.join(" ")).join(", ") : "");
        this.chart.draw();
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        /** @type {Record<string, () => unknown>} */
        const keys = {
            "ArrowUp": () => this.choose(-1),
            "ArrowDown": () => this.choose(1),
            "ArrowLeft": () => this.pan(-0.2),
            "ArrowRight": () => this.pan(0.2),
            "+": () => this.zoom(0.5),
            "-": () => this.zoom(2),
            "Home": () => this.reset(),
            "Enter": () => (location.hash = route.with({ job: this.chosen })),
        };
        if (event.key in keys && !event.ctrlKey && !event.altKey && !event.metaKey) {
            event.preventDefault();
            keys[event.key]();
        }
    }
}

/**
 * @param {{time: number, height: number}} point
 * @returns {(patch: Viewport) => boolean}
 */
function isAt({ time, height }) {
    return ({ from, to, low, high }) => from <= time && time < to && low <= height && height < high;
}
