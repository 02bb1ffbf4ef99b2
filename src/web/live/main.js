// The page of `rota web`: logs in, shows the view that the address names, and keeps it up to date.
"use strict";

setUpCharts();
const calendar = new CalendarView();
const panel = new JobPanel(blockers => calendar.emphasize(blockers));
/** @type {Record<string, View>} */
const views = {
    calendar,
    queue: new QueueView(),
    nodes: new NodesView(),
    shares: new SharesView(),
    whatif: new WhatIfView(),
};
const refreshers = {
    summary: new Refresher(refreshSummary, showTrouble),
    view: new Refresher(signal => views[route.view()].refresh(signal), showTrouble),
    job: new Refresher(signal => panel.refresh(signal), showTrouble),
};

/* ---- Keeping up ---- */

/** @param {AbortSignal} [signal] */
async function refreshSummary(signal) {
    /** @type {Status} */
    const { now, caller, admin, read_only: readOnly, totals, warnings, ...counts } =
        await daemon.call("status", {}, signal);
    Object.assign(daemon, { caller: { name: caller, admin, readOnly }, skew: milliseconds(now) - Date.now() });
    daemon.listen(hearNews);
    showConnection("");
    /** @type {(part: number, all: number) => Content[]} */
    const partOf = (part, all) => [countText(part), make("small", `of ${countText(all)}`)];
    fill("caller", caller + (readOnly ? " (read-only)" : ""));
    fill("warnings", ...warnings.map(text => styled("p", "warning", sentence(text))));
    fill("figures", ...pairsOf([
        ["Running", countText(counts.running)],
        ["Waiting", countText(counts.waiting)],
        ["Promised", countText(counts.promises)],
        ["Cpus in use", partOf(totals.used_cpus, totals.cpus)],
        ["GPUs in use", totals.gpus > 0 && partOf(totals.used_gpus, totals.gpus)],
        ["Nodes up", partOf(totals.nodes_up, totals.nodes)],
        ["Policy", counts.policy],
    ]));
}

/** @param {string | null} events as they came, or null if some may have been missed */
function hearNews(events) {
    refreshers.summary.soon();
    refreshers.view.soon();
    if (events === null || events.includes(`"${panel.id.split(".")[0]}`))
        refreshers.job.soon();
}

/** A tab that nobody looks at asks for nothing. */
function refreshAll() {
    const isWatched = !document.hidden && !element("app").hidden;
    Object.values(refreshers).forEach(refresher => (isWatched ? refresher.now() : refresher.stop()));
    if (!isWatched)
        daemon.stream?.abort();
}

/** @param {string} trouble or "" */
function showConnection(trouble) {
    fill("trouble", trouble);
    fill("connection", trouble ? "Not live" : "Live");
    element("connection").className = trouble ? "down" : "up";
}

/** @param {Error} error */
function showTrouble(error) {
    if (!(error instanceof Refusal))
        console.error(error);
    if (isUnauthorized(error))
        showLogin("Your login has ended.");
    else
        showConnection(sentence(error.message));
}

/* ---- Logging in ---- */

/** @param {boolean} isIn */
function showFrame(isIn) {
    element("login").hidden = isIn;
    ["app", "tabs", "session"].forEach(id => (element(id).hidden = !isIn));
}

/** @param {string} reason */
function showLogin(reason) {
    fill("login-reason", reason);
    showFrame(false);
    panel.output.follow(null);
    refreshAll();
}

/** @param {string} refusal what to say if there is no token that works */
async function enter(refusal) {
    try {
        await refreshSummary();
        showFrame(true);
        followAddress();
    } catch (error) {
        showLogin(isUnauthorized(error) ? refusal : sentence(/** @type {Error} */ (error).message));
    }
}

/** A link's code leaves the address at once, and is spent. */
async function arrive() {
    const code = location.hash.match(/^#login=(\w+)/)?.[1];
    if (!code)
        return localStorage.getItem("token") ? enter("Your login has ended.") : showLogin("");
    history.replaceState(null, "", "#calendar");
    return enter(await daemon.logIn(code).then(() => "", error => (isUnauthorized(error)
        ? "That link has been used, or is more than ten minutes old." : sentence(error.message))));
}

/* ---- Moving about ---- */

function followAddress() {
    if (location.hash.startsWith("#login=") || element("app").hidden) {
        arrive();
        return;
    }
    if (!Object.keys(views).includes(route.view()))
        history.replaceState(null, "", "#calendar");
    for (const tab of element("tabs").querySelectorAll("a")) {
        const isShown = tab.hash === `#${route.view()}`;
        element(`${tab.hash.slice(1)}-view`).hidden = !isShown;
        isShown ? tab.setAttribute("aria-current", "page") : tab.removeAttribute("aria-current");
        document.title = isShown ? `${tab.textContent} - rota` : document.title;
    }
    for (const field of document.querySelectorAll(`#${route.view()}-view .filters [name]`)) {
        const input = /** @type {HTMLInputElement} */ (field);
        if (input.value.trim() !== route.get(input.name))
            input.value = route.get(input.name);
    }
    panel.follow();
    refreshAll();
}

/** @param {KeyboardEvent} event */
function pressShortcut(event) {
    const isTyping = event.target instanceof Element && event.target.matches("input, select, textarea");
    if (isTyping || event.ctrlKey || event.altKey || event.metaKey || document.querySelector("dialog[open]"))
        return;
    const tab = element("tabs").querySelectorAll("a")[Number(event.key) - 1];
    if (event.key === "/") {
        event.preventDefault();
        const search = document.querySelector(`#${route.view()}-view .filters:not([hidden]) input`);
        /** @type {HTMLElement | null} */ (search)?.focus();
    } else if (event.key === "Escape") {
        element("close-job").click();
    } else {
        tab?.click();
    }
}

function wirePage() {
    addEventListener("hashchange", followAddress);
    addEventListener("keydown", pressShortcut);
    document.addEventListener("visibilitychange", refreshAll);
    for (const form of document.querySelectorAll(".filters")) {
        form.addEventListener("submit", event => event.preventDefault());
        form.addEventListener("input", ({ target }) => {
            const { name: key, value } = /** @type {HTMLInputElement} */ (target);
            history.replaceState(null, "", route.with({ [key]: value, page: "" }));
            refreshers.view.now();
        });
    }
    element("app").onclick = ({ target }) => {
        const isOnRow = target instanceof Element && !target.closest("a") && getSelection()?.isCollapsed;
        const job = isOnRow && target.closest("tr")?.querySelector("a.job");
        if (job instanceof HTMLElement)
            job.click();
    };
    element("log-out").onclick = async () => {
        showLogin("");
        await daemon.logOut();
    };
    element("login-form").onsubmit = async event => {
        event.preventDefault();
        const field = /** @type {HTMLInputElement} */ (element("token"));
        await daemon.logOut();
        localStorage.setItem("token", field.value.trim());
        field.value = "";
        enter("That token is unknown, has expired or was revoked.");
    };
}

wirePage();
arrive();
