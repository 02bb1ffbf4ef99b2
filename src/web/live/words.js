// The daemon's values in words. Its times are in seconds.
/* exported vocabulary, printable, sentence, plural, lengthText, sizeText, dayText, clockText, byText, distanceText,
   momentText, cpusText, stateOf, countsText, causeText, startText */
"use strict";

/** @type {Vocabulary} */
const vocabulary = JSON.parse(element("data").textContent || "");

/**
 * Control characters and direction overrides become visible, so that no text passes for another.
 * @param {string} text
 */
function printable(text) {
    return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** @param {string} text */
function sentence(text) {
    return printable(text.charAt(0).toUpperCase() + text.slice(1));
}

/**
 * @param {number} count
 * @param {string} noun
 */
function plural(count, noun) {
    return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
function lengthText(seconds) {
    return durationText(milliseconds(seconds < 1 ? Math.max(seconds, 0) : Math.round(seconds)));
}

/** @param {number} bytes */
function sizeText(bytes) {
    const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 5);
    return countText(bytes / 1024 ** power) + ["", "K", "M", "G", "T", "P"][power];
}

/**
 * The weekday if it is near, and else the date.
 * @param {number} time in milliseconds
 */
function dayText(time) {
    const isNear = Math.abs(time - daemon.now()) < 3 * DAY;
    return isNear ? new Date(time).toLocaleDateString("en-US", { weekday: "short" }) : instantText(time, true, DAY);
}

/**
 * With the day unless it is today.
 * @param {number} instant
 */
function clockText(instant) {
    const time = milliseconds(instant);
    const [date, clock] = instantText(time, true, MINUTE).split(" ");
    return date === instantText(daemon.now(), true, DAY) ? clock : `${dayText(time)} ${clock}`;
}

/**
 * A promise or a limit is rounded up, so that what is said of it stays true.
 * @param {number} instant
 */
function byText(instant, withDistance = false) {
    return `by ${clockText(60 * Math.ceil(instant / 60))}${withDistance ? ` (${distanceText(instant)})` : ""}`;
}

/** @param {number} instant */
function distanceText(instant, now = daemon.now() / SECOND) {
    const ahead = instant - now;
    return Math.abs(ahead) < 1 ? "now" : ahead > 0 ? `in ${lengthText(ahead)}` : `${lengthText(-ahead)} ago`;
}

/** @param {number} instant */
function momentText(instant) {
    return `${clockText(instant)} (${distanceText(instant)})`;
}

/** @param {{nodes: number, cpus: number}} job */
function cpusText({ nodes, cpus }) {
    return nodes > 1 ? `${countText(nodes)} × ${countText(cpus)}` : countText(cpus);
}

/** @param {Job} job */
function stateOf(job) {
    return job.suspended ? "suspended" : job.state;
}

/** @param {Job} job */
function countsText({ counts = {} }) {
    return Object.entries(counts).map(([state, count]) => `${countText(count)} ${state.replace(/_/g, " ")}`).join(", ");
}

/** @param {string} code */
function causeText(code) {
    return vocabulary.causes[code] || code;
}

/**
 * Of a job that waits.
 * @param {Start} job
 */
function startText(job, withDistance = false) {
    const timeText = withDistance ? momentText : clockText;
    if (job.promised_start)
        return `promised ${byText(job.promised_start, withDistance)}`;
    return job.planned_start ? `${job.rough_estimate ? "roughly" : "estimated"} ${timeText(job.planned_start)}` : "";
}
