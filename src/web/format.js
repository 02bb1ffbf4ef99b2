// Numbers, times and elements for people. Times are in milliseconds.
/* exported SECOND, MINUTE, HOUR, DAY, ACCENT, MUTED, PALETTE, themeColour, element, make, fillPairs,
   fillLegend, milliseconds, countText, percentText, durationText, instantText, tickText, timeTicks */
"use strict";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const ACCENT = "#3f6fb5";
const MUTED = "#b9c0cb";
const PALETTE = [ACCENT, "#f09436", "#3fa796", "#d9534f", "#8e6bbf", "#e3c13f", "#74b9e0", "#e08fb7"];

/** @param {string} name of a variable in style.css, which differs between light and dark */
function themeColour(name) {
    return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

/** @param {string} id */
function element(id) {
    const found = document.getElementById(id);
    if (!found)
        throw new Error(`the page has no #${id}`);
    return found;
}

/**
 * Strings become text, and never markup.
 * @param {string} tag
 * @param {(string | Node)[]} children
 */
function make(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
}

/**
 * @param {HTMLElement} list
 * @param {string[][]} pairs of a label and a text
 */
function fillPairs(list, pairs) {
    list.replaceChildren(...pairs.map(([label, text]) => make("div", make("dt", label), make("dd", text))));
}

/**
 * @param {HTMLElement} legend
 * @param {{names: string[], colours: string[]}} colouring
 */
function fillLegend(legend, { names, colours }) {
    legend.replaceChildren(...names.map((name, kind) => {
        const swatch = make("i");
        swatch.style.background = colours[kind];
        return make("li", swatch, make("bdi", name));
    }));
}

/** @param {number} seconds */
function milliseconds(seconds) {
    return Math.round(seconds * SECOND);
}

/** @param {number} count */
function countText(count) {
    return count.toLocaleString("en-US", { maximumFractionDigits: count < 10 ? 1 : 0 });
}

/** @param {number} share from 0 to 1 */
function percentText(share) {
    return `${(100 * share).toFixed(1)}%`;
}

/**
 * In no more than two units.
 * @param {number} time
 */
function durationText(time) {
    const units = [DAY, HOUR, MINUTE, SECOND];
    for (let i = 0; i < 3; i++) {
        const rounded = Math.round(time / units[i + 1]) * units[i + 1];
        const rest = (rounded % units[i]) / units[i + 1];
        if (time >= units[i])
            return Math.floor(rounded / units[i]) + "dhm"[i] + (rest ? rest + "hms"[i] : "");
    }
    return `${Math.round(time / 10) / 100}s`;
}

/**
 * A local date, or else days and time since the workload's 0. What is finer than `grain` is left out.
 * @param {number} time
 * @param {boolean} dated
 */
function instantText(time, dated, grain = SECOND) {
    const shifted = dated ? time - new Date(time).getTimezoneOffset() * MINUTE : time % DAY;
    const [date, clock] = new Date(shifted).toISOString().split("T");
    const day = dated ? date : `day ${Math.floor(time / DAY)}`;
    const length = grain >= MINUTE ? 5 : grain >= SECOND ? 8 : 12;
    return grain >= DAY ? day : `${day} ${clock.slice(0, length)}`;
}

/**
 * Ticks that are less than an hour apart leave out the day, which the heading gives.
 * @param {number} time
 * @param {boolean} dated
 * @param {number} step
 */
function tickText(time, dated, step) {
    const text = instantText(time, dated, step);
    return step < HOUR ? text.slice(text.lastIndexOf(" ") + 1) : text;
}

/**
 * No more than `most` round times in the range, and their distance.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 * @param {boolean} dated
 */
function timeTicks(from, to, most, dated) {
    const steps = [
        1, 10, 100, 500,
        ...[SECOND, MINUTE].flatMap(unit => [1, 2, 5, 10, 15, 30].map(count => count * unit)),
        ...[1, 2, 3, 6, 12].map(count => count * HOUR),
        ...[1, 2, 5, 10, 20, 50, 100, 200].map(count => count * DAY),
    ];
    const least = (to - from) / most;
    const step = steps.find(one => one >= least) || Math.ceil(least / (500 * DAY)) * 500 * DAY;
    /** @param {number} time */
    const offsetAt = time => (dated ? new Date(time).getTimezoneOffset() * MINUTE : 0);
    const times = [];
    for (let local = Math.ceil((from - offsetAt(from)) / step) * step; ; local += step) {
        const time = local + offsetAt(step >= DAY ? local + offsetAt(from) : from);
        if (time > to)
            return { times, step };
        times.push(time);
    }
}
