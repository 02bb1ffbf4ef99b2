// How long jobs waited, and who got what.
/* exported drawWaits, drawWaitsByWidth, fillUsers */
"use strict";

/**
 * The share of waits, in percent, that are in each class: up to the first bound, up to the next...
 * @param {ArrayLike<number> & Iterable<number>} waits
 * @param {number[]} bounds of which the last is Infinity
 */
function waitShares(waits, bounds) {
    const shares = bounds.map(() => 0);
    for (const wait of waits)
        shares[bounds.findIndex(bound => wait <= bound)] += 100 / waits.length;
    return shares;
}

/** @param {Model} model */
function drawWaits(model) {
    const bounds = [0, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY];
    const labels = ["none", ...bounds.slice(1).map(bound => `≤ ${durationText(bound)}`), "longer"];
    const recorded = model.data.jobs.recorded.filter(wait => wait >= 0).map(milliseconds);
    const series = [{ label: "in the replay", colour: ACCENT, shares: waitShares(model.wait, [...bounds, Infinity]) }];
    if (recorded.length > 0)
        series.push({ label: "in the log", colour: MUTED, shares: waitShares(recorded, [...bounds, Infinity]) });
    drawPercents("waits", "bar", labels, series);
}

/** @param {Model} model */
function drawWaitsByWidth(model) {
    const bounds = [0, 10 * SECOND, MINUTE, 5 * MINUTE, 20 * MINUTE, HOUR, 3 * HOUR, 8 * HOUR, DAY, 3 * DAY, 7 * DAY];
    const widest = [1, ...[32, 4].map(parts => Math.ceil(model.data.cpus / parts) - 1), model.data.cpus]
        .filter((cpus, i, all) => i === 0 || cpus > Math.max(1, all[i - 1]));
    const series = widest.map((most, i) => {
        const least = i === 0 ? 1 : widest[i - 1] + 1;
        const waits = model.wait.filter((_, job) => least <= model.cpus[job] && model.cpus[job] <= most);
        let sum = 0;
        const within = waitShares(waits, [...bounds, Infinity]).map(share => (sum += share));
        return {
            label: least < most ? `${least} to ${most} cpus` : `${most} cpu${most > 1 ? "s" : ""}`,
            colour: PALETTE[i],
            shares: waits.length > 0 ? within.slice(0, -1) : [],
        };
    });
    drawPercents("waits-by-width", "line", bounds.map(durationText), series.filter(one => one.shares.length > 0));
}

/**
 * @param {Model} model
 * @param {HTMLElement} body of a table
 */
function fillUsers(model, body) {
    const all = model.users.reduce((sum, user) => sum + user.cpuTime, 0) || 1;
    model.users.forEach((user, rank) => {
        const bar = make("span");
        bar.className = "bar";
        bar.style.width = `${(100 * user.cpuTime) / (model.users[0].cpuTime || 1)}%`;
        bar.style.background = PALETTE[rank] || MUTED;
        const cells = [user.name, bar, percentText(user.cpuTime / all), countText(user.jobs),
            durationText(user.wait / user.jobs), durationText(user.maxWait)];
        body.append(make("tr", ...cells.map(cell => make("td", cell))));
    });
}
