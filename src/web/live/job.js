// The panel of one job: why it waits, what it is, and what its owner can do with it.
/* exported JobPanel */
"use strict";

/** The states in which each applies. */
const ACTIONS = {
    Hold: ["queued", "blocked"],
    Release: ["held"],
    Cancel: ["held", "blocked", "queued", "starting", "running"],
};

/** @param {Content[][]} items */
function bullets(items) {
    return make("ul", ...items.map(parts => make("li", ...parts)));
}

/**
 * @param {Job} job
 * @param {Why} why
 */
function startBox(job, why) {
    const start = startText(why, true);
    const planned = why.planned_start || Infinity;
    if (why.promised_start) {
        const sooner = planned < why.promised_start - 60 ? ` It is planned for ${clockText(planned)}.` : "";
        return styled("p", "start promise", make("b", sentence(start)),
            `It may start sooner, but not later.${sooner}`);
    }
    if (start)
        return styled("p", "start", make("b", `Start: ${start}`), "This is not a promise, and may move either way.");
    if (job.state === "held" || job.suspended)
        return "";
    return styled("p", "start", why.estimate_pending ? "An estimate is being worked out."
        : "No start can be foreseen unless something changes.");
}

/** @param {Why} why */
function waitedText({ waited }) {
    if (!waited)
        return "";
    const parts = waited.causes.filter(({ time }) => time >= 0.1).sort((a, b) => b.time - a.time);
    const each = parts.map(({ code, time }) => `${parts.length > 1 ? `${lengthText(time)} ` : ""}${causeText(code)}`);
    return lengthText(waited.time) + (parts.length > 0 ? ` (${each.join(", ")})` : "");
}

/**
 * @param {Job} job
 * @param {Why} why
 */
function explain(job, why) {
    const { causes, blockers, rank, suggestions, passed_by: passers = [] } = why;
    /** @type {(title: string, items: Content[][]) => Content[]} */
    const part = (title, items) => (items.length > 0 ? [make("h3", title), bullets(items)] : []);
    const place = rank && `${countText(rank.position)} of ${countText(rank.of)}, by ${rank.by}`;
    return [
        job.note ? styled("p", "start", sentence(job.note)) : "",
        ...part("Why it waits", causes.map(({ text }) => [sentence(text)])),
        causes.length > 0 ? startBox(job, why) : "",
        styled("dl", "sheet", ...pairsOf([
            ["In the way", blockers.flatMap(id => [", ", jobLink(id)]).slice(1)],
            ["Rank", place && [place, ...rank.terms.map(({ text }) => make("small", printable(text)))]],
            ["Waited", waitedText(why)],
            ["Promised", causes.length === 0 && job.promised_start !== null && byText(job.promised_start)],
        ])),
        ...part("What would start it sooner", suggestions.map(({ text, command }) =>
            [sentence(text.replace(command, "")), make("div", make("code", printable(command)))])),
        ...part("Later jobs that started first",
            passers.slice(0, 5).map(({ id, text }) => [jobLink(id, `Job ${id}`), `: ${printable(text)}`])),
    ];
}

/**
 * As one would type it. A word that is not UTF-8 comes as an object.
 * @param {unknown[]} words
 */
function commandText(words) {
    return words.map(word => (typeof word === "string" ? word : "\ufffd"))
        .map(word => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/'/g, "'\\''")}'`)).join(" ");
}

/** @param {Job} job */
function detail(job) {
    const last = job.attempts[job.attempts.length - 1];
    const needs = [plural(job.cpus, "cpu"), job.mem && `${sizeText(job.mem)} of memory`,
        job.gpus && plural(job.gpus, "GPU")];
    /** @param {string | object | undefined} text an object, for bytes that are not UTF-8 */
    const code = text => text && make("code", typeof text === "string" ? printable(text) : "\ufffd");
    const [array, index] = job.id.split(".");
    return pairsOf([
        ["User", printable(job.user)],
        ["Queue", job.queue],
        ["Account", job.account && printable(job.account)],
        ["Array", index && jobLink(array)],
        ["Elements", job.array && link(`#queue?search=${job.id}&job=${job.id}`, countsText(job))],
        ["Needs", needs.filter(Boolean).join(", ") + (job.nodes > 1 ? ` on each of ${job.nodes} nodes` : "")],
        ["Time limit", job.time === null ? "none" : lengthText(job.time)],
        ["Submitted", momentText(job.submitted)],
        ["Started", job.started !== null && momentText(job.started)],
        ["Ended", job.ended !== null && momentText(job.ended)],
        ["Exit code", job.exit_code !== null && `${job.exit_code}`],
        ["Attempts", job.attempts.length > 1 && `${job.attempts.length}`],
        ["Nodes", last && last.nodes.slice(0, 20).join(", ") + (last.nodes.length > 20 ? ", …" : "")],
        ["Used", last?.cpu_time && last.peak_mem
            ? `${lengthText(last.cpu_time)} of cpu, up to ${sizeText(last.peak_mem)} of memory` : ""],
        ["Command", code(job.command && commandText(job.command))],
        ["Directory", code(job.directory)],
        ["Output", code(job.output)],
        ["Errors", JSON.stringify(job.error) !== JSON.stringify(job.output) && code(job.error)],
    ]);
}

class JobPanel {
    /** @param {(blockers: string[]) => void} onExplained also called with none when it turns away from a job */
    constructor(onExplained) {
        this.onExplained = onExplained;
        /** @type {Job | null} */
        this.job = null;
        this.id = "";
        this.output = new OutputPane();
        /** @type {Element | null} */
        this.opener = null;
        element("job-actions").onclick = ({ target }) => {
            if (target instanceof HTMLButtonElement && this.job)
                target.value === "cancel" ? this.confirmCancel(this.job) : this.act(target.value, this.job);
        };
    }

    /** Opens, closes or turns to another job, as the address says. */
    follow() {
        const panel = element("job");
        const id = route.get("job");
        element("close-job").setAttribute("href", route.with({ job: "" }));
        if (id === this.id)
            return;
        this.opener = this.id ? this.opener : document.activeElement;
        Object.assign(this, { id, job: null });
        ["job-actions", "job-refusal", "job-why", "job-details"].forEach(part => fill(part));
        fill("job-title", `Job ${id}`);
        this.output.follow(null);
        this.onExplained([]);
        panel.hidden = !id;
        const text = this.opener?.textContent;
        const opener = this.opener?.isConnected
            ? this.opener : [...document.querySelectorAll("main a")].find(other => other.textContent === text);
        /** @type {HTMLElement | undefined} */ (id ? panel : opener)?.focus({ preventScroll: true });
    }

    /** @param {AbortSignal} signal */
    async refresh(signal) {
        if (!this.id)
            return;
        try {
            const job = (this.job = /** @type {Job} */ (await daemon.call("show", { id: this.id }, signal)));
            fill("job-title", make("bdi", printable(job.name)), make("span", ` job ${job.id}`));
            fill("job-actions", badge(stateOf(job)), ...this.buttons(job));
            fill("job-details", make("h3", "Details"), styled("dl", "sheet", ...detail(job)));
            this.output.follow(daemon.isControlling(job) && !job.array && job.attempts.length > 0 ? job : null);
            /** @type {Why} */
            const why = await daemon.call("why", { id: this.id }, signal);
            fill("job-why", ...explain(job, why));
            this.onExplained(why.blockers);
        } catch (error) {
            if (!(error instanceof Refusal) || error.code === 0 || isUnauthorized(error))
                throw error;
            fill("job-why", styled("p", "empty", sentence(error.message)));
        }
    }

    /** @param {Job} job */
    buttons(job) {
        const states = job.counts ? Object.keys(job.counts) : [job.state];
        const mayAct = daemon.isControlling(job) && !daemon.caller.readOnly;
        return Object.entries(ACTIONS)
            .filter(([, apt]) => mayAct && states.some(state => apt.includes(state)))
            .map(([text]) => Object.assign(styled("button", text === "Cancel" ? "danger" : "", text),
                { value: text.toLowerCase() }));
    }

    /** @param {Job} job */
    confirmCancel(job) {
        const whose = job.user === daemon.caller.name ? "" : ` It is ${printable(job.user)}'s.`;
        fill("confirm-title", `Cancel job ${job.id}?`);
        fill("confirm-text", make("bdi", printable(job.name)),
            ` will be ${job.state === "running" ? "stopped" : "taken out of the queue"}`,
            `${job.array ? ", with all its elements" : ""}.${whose}`);
        element("confirmed").onclick = () => this.act("cancel", job);
        /** @type {HTMLDialogElement} */ (element("confirm")).showModal();
    }

    /**
     * @param {string} method
     * @param {Job} job
     */
    async act(method, job) {
        const { errors } = await daemon.call(method, { ids: [job.id] }).catch(error => ({ errors: [error] }));
        fill("job-refusal", errors.length > 0 ? sentence(errors[0].message) : "");
        refreshAll();
    }
}
