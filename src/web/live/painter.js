// Draws an Agenda in a chart's area.
/* exported AgendaPainter */
"use strict";

const LABEL_HEIGHT = 13;

/**
 * Black or white, whichever reads better on it.
 * @param {string} colour like "#3f6fb5"
 */
function inkOn(colour) {
    const [red, green, blue] = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
    return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? "#11161f" : "#ffffff";
}

class AgendaPainter {
    /**
     * @param {AnyChart} chart
     * @param {Agenda} agenda
     */
    constructor(chart, agenda) {
        this.agenda = agenda;
        this.pen = chart.ctx;
        this.area = chart.chartArea;
        this.scales = chart.scales;
        this.ink = themeColour("ink");
        this.soft = themeColour("soft");
        this.line = themeColour("line");
        this.paper = themeColour("paper");
    }

    /**
     * @param {(job: Booking) => string} colourOf
     * @param {string} marked a job's id
     * @param {string[]} blockers if there are any, all other jobs fade
     */
    paint(colourOf, marked, blockers) {
        const { pen, area, agenda } = this;
        pen.save();
        pen.font = `11px ${Chart.defaults.font.family}`;
        pen.textBaseline = "middle";
        agenda.nodes.forEach((node, row) => this.paintRow(node, row));
        pen.save();
        pen.beginPath();
        pen.rect(area.left, area.top, area.width, area.height);
        pen.clip();
        agenda.reserved.forEach(rows => this.paintReserved(rows, rows.reservation.name));
        /** @type {(job: Booking, id: string) => boolean} */
        const isOrIsIn = (job, id) => job.id === id || job.id.startsWith(`${id}.`);
        for (const patch of agenda.patches) {
            const fades = blockers.length > 0 && ![marked, ...blockers].some(id => isOrIsIn(patch.job, id));
            this.paintJob(patch, colourOf(patch.job), fades);
        }
        Object.assign(pen, { strokeStyle: this.ink, lineWidth: 2 });
        agenda.patches.filter(({ job }) => isOrIsIn(job, marked))
            .forEach(patch => pen.strokeRect(...this.boxOf(patch)));
        pen.restore();
        this.paintNow();
        pen.restore();
    }

    /**
     * In pixels, and cut off just outside the area.
     * @param {Viewport} patch
     * @returns {[number, number, number, number]} left, top, width and height
     */
    boxOf({ from, to, low, high }) {
        const { x, y } = this.scales;
        const [left, right] = [from, to].map(time =>
            Math.round(Math.min(Math.max(x.getPixelForValue(time), this.area.left - 4), this.area.right + 4)));
        const [top, bottom] = [low, high].map(row => Math.round(y.getPixelForValue(row)));
        return [left, top, Math.max(right - left - 1, 1), bottom - top - (bottom - top > 3 ? 1 : 0)];
    }

    /**
     * Cut short if it is too long, or left out if little would remain.
     * @param {string} text
     * @param {number} left
     * @param {number} middle
     * @param {number} room
     */
    write(text, left, middle, room) {
        const width = this.pen.measureText(text).width;
        const kept = Math.floor((text.length * room) / width) - 2;
        if (width <= room || kept >= 3)
            this.pen.fillText(width <= room ? text : `${text.slice(0, kept)}…`, left, middle, room);
    }

    /**
     * @param {CalendarPage["nodes"][0]} node
     * @param {number} row
     */
    paintRow(node, row) {
        const { pen, area } = this;
        const [, top, , height] = this.boxOf({ from: 0, to: 0, low: row, high: row + 1 });
        pen.fillStyle = this.line;
        pen.fillRect(0, top + height, area.right, 1);
        if (!node.up) {
            pen.fillStyle = `${this.soft}22`;
            pen.fillRect(area.left, top, area.width, height);
            pen.fillStyle = this.soft;
            this.write("out of use", area.right - 64, top + height / 2, 62);
        }
        const isTall = height > 2.4 * LABEL_HEIGHT;
        pen.fillStyle = node.up ? this.ink : this.soft;
        this.write(node.name, 0, top + height / 2 - (isTall ? 6 : -1), area.left - 6);
        pen.fillStyle = this.soft;
        if (isTall)
            this.write(plural(node.cpus, "cpu"), 0, top + height / 2 + 8, area.left - 6);
    }

    /**
     * @param {Viewport} rows
     * @param {string} name
     */
    paintReserved(rows, name) {
        const pen = this.pen;
        const [left, top, width, height] = this.boxOf(rows);
        const region = new Path2D();
        region.rect(left, top, width, height);
        pen.save();
        pen.clip(region);
        pen.beginPath();
        for (let x = left - height; x < left + width; x += 7) {
            pen.moveTo(x, top + height);
            pen.lineTo(x + height, top);
        }
        pen.strokeStyle = `${this.soft}66`;
        pen.stroke();
        pen.stroke(region);
        if (height >= LABEL_HEIGHT && width > 40) {
            pen.fillStyle = this.paper;
            pen.fillRect(left + 4, top + height / 2 - 7, Math.min(pen.measureText(name).width + 8, width - 8), 14);
            pen.fillStyle = this.ink;
            this.write(name, left + 8, top + height / 2, width - 16);
        }
        pen.restore();
    }

    /**
     * @param {Patch} patch
     * @param {string} colour
     * @param {boolean} fades
     */
    paintJob(patch, colour, fades) {
        const pen = this.pen;
        const kind = patch.job.kind;
        const [left, top, width, height] = this.boxOf(patch);
        const isRunning = kind === "running";
        pen.fillStyle = this.paper;
        pen.fillRect(left, top, width, height);
        pen.globalAlpha = fades ? 0.35 : 1;
        pen.fillStyle = colour + { running: "", promised: "47", planned: "1a" }[kind];
        pen.fillRect(left, top, width, height);
        if (!isRunning) {
            const edge = kind === "promised" && height > 5 ? 2 : 1;
            Object.assign(pen, { strokeStyle: colour, lineWidth: edge });
            pen.setLineDash(kind === "planned" ? [4, 3] : []);
            pen.strokeRect(left + edge / 2, top + edge / 2, width - edge, height - edge);
            pen.setLineDash([]);
        }
        pen.globalAlpha = 1;
        pen.fillStyle = fades ? this.soft : isRunning ? inkOn(colour) : this.ink;
        if (height >= LABEL_HEIGHT - 1)
            this.label(patch);
    }

    /** @param {Patch} patch */
    label(patch) {
        const { id, name, kind, end, promised_start: promised } = patch.job;
        const [left, top, width, height] = this.boxOf(patch);
        const inset = Math.max(left, this.area.left) + 6;
        const room = Math.min(left + width, this.area.right) - inset - 4;
        const lines = [room > 50 ? `${id} ${printable(name)}` : id];
        if (height > 2.4 * LABEL_HEIGHT && promised && kind !== "running")
            lines.push((room > 130 ? "promised " : "") + byText(promised));
        else if (height > 2.4 * LABEL_HEIGHT && !end)
            lines.push("no time limit");
        lines.forEach((text, i) =>
            this.write(text, inset, top + height / 2 + 0.5 + (i - (lines.length - 1) / 2) * 14, room));
    }

    paintNow() {
        const { pen, area } = this;
        const x = Math.round(this.scales.x.getPixelForValue(this.agenda.now));
        if (x < area.left || x > area.right)
            return;
        Object.assign(pen, { fillStyle: this.ink, textAlign: "center" });
        pen.fillRect(x - 0.5, area.top - 4, 1.5, area.height + 4);
        pen.fillText("now", x, area.top - 11);
    }
}
