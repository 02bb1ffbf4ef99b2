// The what-if view: a form for the method `whatif`, and its answer.
/* exported WhatIfView */
"use strict";

/**
 * @param {Outcome} outcome
 * @param {string} key of a wait
 */
function waitChange({ before, after }, key) {
    const [was, is] = [before[key], after[key]];
    if (was === null || is === null)
        return "";
    const tone = is < was ? "sooner" : is > was ? "later" : "";
    return [make("small", `${lengthText(was)} → `), styled("span", tone, lengthText(is))];
}

/** @type {Column<Outcome>[]} */
const OUTCOME_COLUMNS = [
    ["User", ({ user }) => printable(user || ""), "cut"],
    ["Jobs", ({ jobs }) => countText(jobs), "number spare"],
    ["Sooner", ({ sooner }) => countText(sooner), "number"],
    ["Later", ({ later }) => countText(later), "number"],
    ["Mean wait", outcome => waitChange(outcome, "mean_wait"), "number"],
    ["Longest wait", outcome => waitChange(outcome, "max_wait"), "number spare"],
];

/** @param {Comparison} answer */
function verdictOf({ job, now, complete, jobs, sooner, later, unplayed }) {
    const never = complete ? "would never start" : "would not start in the time played";
    const extra = job ? `The extra job ${job.start ? `would start ${distanceText(job.start, now)}` : never}. ` : "";
    if (jobs + unplayed === 0)
        return `${extra}No job is waiting that could start, so none gains or loses.`;
    return `${extra}Of ${plural(jobs, "waiting job")}, ${countText(sooner)} would start sooner ` +
        `and ${countText(later)} later.`;
}

/** @param {Comparison} answer */
function summarize(answer) {
    const { before, after, unplayed } = answer;
    /** @param {string} key of a count */
    const change = key => before[key] !== after[key] && [make("small", `${before[key]} → `), `${after[key]}`];
    const omitted = unplayed > 0 ? ` ${plural(unplayed, "job")} could not be played in the time allowed.` : "";
    return make("section",
        make("h2", verdictOf(answer)),
        styled("dl", "figures", ...pairsOf([
            ["Mean wait", waitChange(answer, "mean_wait")],
            ["Longest wait", waitChange(answer, "max_wait")],
            ["Would never start", change("never")],
            ["Preemptions", change("preemptions")],
            ["Promises broken", answer.promises_broken > 0 && countText(answer.promises_broken)],
        ])),
        answer.sooner + answer.later > 0 ? styled("div", "scroll", table(OUTCOME_COLUMNS, answer.users, "")) : "",
        styled("p", "note", `These are estimates: jobs are taken to run to their limits.${omitted}`));
}

/** @param {Comparison} answer */
function shiftsOf({ gainers, losers, now }) {
    /** @param {number | null} start */
    const when = start => (start === null ? "never" : distanceText(start, now));
    /** @type {(title: string, shifts: Shift[], tone: string) => HTMLElement} */
    const part = (title, shifts, tone) => make("section", make("h2", title), styled("div", "scroll", table([
        ["Job", job => jobLink(job.id)],
        ["Name", job => printable(job.name), "cut"],
        ["User", job => printable(job.user), "cut spare"],
        ["As it is", job => when(job.before), "number"],
        ["Changed", job => styled("span", tone, when(job.after)), "number"],
    ], shifts, "Nobody.")));
    return gainers.length + losers.length === 0 ? ""
        : styled("div", "pair", part("Who gains most", gainers, "sooner"), part("Who loses most", losers, "later"));
}

/**
 * The parameters that make a change, which leaves out `steady`.
 * @param {(name: string) => string} typed
 */
function changeFrom(typed) {
    /** @type {(names: string[], read: (text: string) => unknown) => [string, unknown][]} */
    const given = (names, read) => names.filter(typed).map(name => [name, read(typed(name))]);
    const set = [
        ...given(["policy", "backfill_depth", "formula"], String).map(pair => pair.join("=")),
        ...typed("set").split("\n").map(line => line.trim()).filter(Boolean),
    ];
    const job = [...given(["cpus", "nodes", "gpus"], Number), ...given(["time", "mem", "queue"], String)];
    return Object.fromEntries([
        ...given(["add_nodes", "remove_nodes"], Number),
        ...given(["drain", "cancel"], text => text.split(/[\s,]+/).filter(Boolean)),
        ...(set.length > 0 ? [["set", set]] : []),
        ...(job.length > 0 ? [["job", Object.fromEntries(job)]] : []),
    ]);
}

class WhatIfView {
    constructor() {
        this.form = /** @type {HTMLFormElement} */ (element("question"));
        fill("policy-choice", new Option("as it is", ""), ...vocabulary.presets.map(name => new Option(name)));
        this.form.onreset = () => fill("answer");
        this.form.onsubmit = event => {
            event.preventDefault();
            if (!element("answer").hasAttribute("aria-busy"))
                this.ask();
        };
    }

    /** An answer is about the moment when it was asked for, and stays. */
    async refresh() {}

    async ask() {
        const fields = new FormData(this.form);
        const change = changeFrom(name => `${fields.get(name)}`.trim());
        if (Object.keys(change).length === 0) {
            fill("answer", styled("p", "warning", "Fill in what is to change."));
            return;
        }
        fill("answer", make("section", styled("p", "empty", "Playing both futures…")));
        element("answer").setAttribute("aria-busy", "true");
        try {
            /** @type {Comparison} */
            const answer = await daemon.call("whatif", { ...change, steady: Number(fields.get("steady")) });
            fill("answer", ...answer.warnings.map(text => styled("p", "warning", sentence(text))),
                summarize(answer), shiftsOf(answer));
        } catch (error) {
            fill("answer", styled("p", "alert", printable(/** @type {Error} */ (error).message)));
        }
        element("answer").removeAttribute("aria-busy");
        element("answer").firstElementChild?.scrollIntoView({ block: "nearest" });
    }
}
