// The views of nodes, and of shares and queues.
/* exported NodesView, SharesView */
"use strict";

const ROWS_PER_TABLE = 50;
const NODES_MAPPED_MAX = 2000;
const SHARES_CHARTED_MAX = 16;

/** @param {string} name */
function calendarOf(name) {
    return `#calendar?${new URLSearchParams({ search: name })}`;
}

/**
 * @param {number} used
 * @param {number | null} all
 */
function usage(used, all, amountText = countText) {
    return all ? [meter(used / all), amountText(used), make("small", ` of ${amountText(all)}`)] : "";
}

/** @type {Column<ClusterNode>[]} */
const NODE_COLUMNS = [
    ["Node", node => link(calendarOf(node.name), node.name)],
    ["State", node => badge(node.state)],
    ["Cpus", node => usage(node.used_cpus, node.cpus)],
    ["Memory", node => usage(node.used_mem, node.mem, sizeText), "spare"],
    ["GPUs", node => usage(node.used_gpus, node.gpus), "spare"],
    ["Jobs", node => countText(node.jobs), "number"],
    ["", node => printable(node.reason || ""), "rest spare"],
];

/** @param {ClusterNode} node */
function nodeSquare(node) {
    const title = `${node.name}: ${node.state}, ${node.used_cpus} of ${plural(node.cpus, "cpu")} in use`;
    const square = Object.assign(link(calendarOf(node.name)), { title, className: node.state, tabIndex: -1 });
    square.style.setProperty("--use", `${Math.round((100 * node.used_cpus) / node.cpus)}%`);
    return square;
}

/** @param {string} glob */
function globExpression(glob) {
    const source = glob.replace(/[\\^$.|+()[\]{}]/g, "\\$&").replace(/\?/g, ".").replace(/\*+/g, ".*");
    return new RegExp(`^${source}$`);
}

class NodesView {
    /** @param {AbortSignal} signal */
    async refresh(signal) {
        /** @type {ClusterNode[]} */
        const all = await daemon.call("nodes", {}, signal);
        const [pattern, state] = [globExpression(route.pattern()), route.get("state")];
        const nodes = all.filter(node => pattern.test(node.name) && (!state || node.state === state));
        const columns = NODE_COLUMNS.filter(([title]) => title !== "GPUs" || all.some(node => node.gpus > 0));
        const offset = route.offset(ROWS_PER_TABLE);
        const isMapped = nodes.length > ROWS_PER_TABLE && nodes.length <= NODES_MAPPED_MAX;
        fill("node-map", ...(isMapped ? nodes.map(nodeSquare) : []));
        fill("node-table", table(columns, nodes.slice(offset, offset + ROWS_PER_TABLE), "No node matches."));
        fill("node-pages", ...pager("Nodes", nodes.length, ROWS_PER_TABLE));
    }
}

/** @type {Column<Share & {used: number}>[]} */
const SHARE_COLUMNS = [
    ["Name", share => "\u2003".repeat(share.depth - 1) + printable(share.name), "cut"],
    ["Shares", share => `${share.shares}`, "number spare"],
    ["Due", share => [meter(share.perc), percentText(share.perc)]],
    ["Used", share => [meter(share.used), percentText(share.used)]],
    ["Factor", share => share.factor.toFixed(2), "number spare"],
    ["", ({ perc, used }) => (used > 1.1 * perc ? "more than is due" : used < 0.9 * perc ? "less than is due" : ""),
        "rest spare"],
];

/** @type {Column<QueueFigures>[]} */
const QUEUE_COLUMNS = [
    ["Queue", queue => [link(`#queue?${new URLSearchParams({ queue: queue.name })}`, queue.name),
        make("small", queue.default ? " default" : "")]],
    ["Policy", queue => queue.policy, "spare"],
    ["Priority", queue => `${queue.priority}`, "number spare"],
    ["Longest job", queue => (queue.max_time ? lengthText(queue.max_time) : "any"), "number spare"],
    ["Running", queue => countText(queue.running), "number"],
    ["Waiting", queue => countText(queue.waiting), "number"],
    ["Promised", queue => countText(queue.promises), "number"],
];

class SharesView {
    /** @param {AbortSignal} signal */
    async refresh(signal) {
        /** @type {[Share[], QueueFigures[]]} */
        const [tree, queues] =
            await Promise.all([daemon.call("shares", {}, signal), daemon.call("queues", {}, signal)]);
        const total = tree.reduce((sum, share) => sum + (share.depth === 1 ? share.usage : 0), 0) || 1;
        const shares = tree.map(share => ({ ...share, used: share.usage / total }));
        const top = shares.filter(({ depth }) => depth === 1).sort((a, b) => b.perc - a.perc || b.used - a.used)
            .slice(0, SHARES_CHARTED_MAX);
        element("due-frame").hidden = top.length < 2;
        drawPercents("due", "bar", top.map(({ name }) => name), [
            { label: "due", colour: MUTED, shares: top.map(({ perc }) => 100 * perc) },
            { label: "used", colour: ACCENT, shares: top.map(({ used }) => 100 * used) },
        ]);
        const offset = route.offset(ROWS_PER_TABLE);
        fill("share-table", table(SHARE_COLUMNS, shares.slice(offset, offset + ROWS_PER_TABLE),
            "No shares are set, and nobody has run a job yet."));
        fill("share-pages", ...pager("Rows", shares.length, ROWS_PER_TABLE));
        fill("queue-table", table(QUEUE_COLUMNS, queues, "There are no queues."));
    }
}
