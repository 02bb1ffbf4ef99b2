// The elements that views are made of, and how they are put on the page.
/* exported styled, link, badge, meter, pairsOf, table, fill */
"use strict";

/**
 * @param {string} tag
 * @param {string} classes
 * @param {Content[]} children
 */
function styled(tag, classes, ...children) {
    return Object.assign(make(tag, ...children), { className: classes });
}

/**
 * @param {string} address within the page
 * @param {Content[]} children
 */
function link(address, ...children) {
    return Object.assign(make("a", ...children), { href: address });
}

/** @param {string} state of a job or a node */
function badge(state) {
    return styled("span", `badge ${state}`, state.replace(/_/g, " "));
}

/** @param {number} share from 0 to 1 */
function meter(share) {
    const level = make("i");
    level.style.width = `${Math.round(100 * Math.min(share || 0, 1))}%`;
    return styled("span", "meter", level);
}

/**
 * The contents of a <dl>. Labels that have nothing to show are left out.
 * @param {[string, Content | Content[] | false | null | undefined][]} pairs
 */
function pairsOf(pairs) {
    return pairs.flatMap(([label, shown]) => {
        const parts = [shown || []].flat();
        return parts.length > 0 ? make("div", make("dt", label), make("dd", ...parts)) : [];
    });
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} ifEmpty
 */
function table(columns, rows, ifEmpty) {
    if (rows.length === 0)
        return styled("p", "empty", ifEmpty);
    const head = make("tr", ...columns.map(([title, , classes = ""]) => styled("th", classes, title)));
    const body = rows.map(row =>
        make("tr", ...columns.map(([, cell, classes = ""]) => styled("td", classes, ...[cell(row)].flat()))));
    return make("table", make("thead", head), make("tbody", ...body));
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 */
function mergeChildren(parent, wanted) {
    const present = [...parent.childNodes];
    present.slice(wanted.length).forEach(node => node.remove());
    wanted.forEach((node, i) => {
        if (i >= present.length)
            parent.appendChild(node);
        else if (!present[i].cloneNode().isEqualNode(node.cloneNode()))
            present[i].replaceWith(node);
        else if (!present[i].isEqualNode(node))
            mergeChildren(present[i], [...node.childNodes]);
    });
}

/**
 * Touches only what differs, so that a refresh keeps the focus and the text that is selected.
 * Listeners on the new elements may therefore be lost.
 * @param {string} id
 * @param {Content[]} children
 */
function fill(id, ...children) {
    const parent = element(id);
    const focused = document.activeElement;
    mergeChildren(parent, [...make("div", ...children).childNodes]);
    if (!focused || focused.isConnected)
        return;
    const twin = [...parent.querySelectorAll("a")].find(other => other.textContent === focused.textContent);
    (twin || parent.closest("aside"))?.focus({ preventScroll: true });
}
