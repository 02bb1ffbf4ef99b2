// The schedule's picture: a block for each job, with time across and cpus up. Blocks are written
// straight into pixels, since a canvas would take seconds to fill 300,000 rectangles.
/* exported SchedulePicture */
"use strict";

/**
 * A colour as the four bytes of a pixel.
 * @param {string} colour like "#3f6fb5"
 * @param {number} white how much of that to mix in
 */
function pixelOf(colour, white = 0) {
    const parts = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16) * (1 - white) + 255 * white);
    return new Uint32Array(Uint8Array.of(...parts, 255).buffer)[0];
}

class SchedulePicture {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.blocks = placeOnCpus(model.running, model.cpus, model.data.cpus);
        /** The job that stands out, or -1. */
        this.marked = -1;
    }

    /**
     * A pixel shows the job that is at its middle, so the picture is as full as the machine was.
     * @param {Viewport} view
     * @param {Colouring} colouring
     * @param {number} width
     * @param {number} height
     */
    paint(view, colouring, width, height) {
        const image = new ImageData(width, height);
        const pixels = new Uint32Array(image.data.buffer);
        const [fills, edges] = [0, 0.45].map(white => colouring.colours.map(colour => pixelOf(colour, white)));
        const markColour = pixelOf(themeColour("ink"));
        const { job, start, end } = this.model.running;
        const { span, low, high } = this.blocks;
        const across = width / (view.to - view.from);
        const up = height / (view.high - view.low);
        for (let i = 0; i < span.length; i++) {
            if (end[span[i]] <= view.from || start[span[i]] >= view.to)
                continue;
            const own = job[span[i]];
            const least = own === this.marked ? 3 : 0;
            const left = Math.max(0, Math.round((start[span[i]] - view.from) * across));
            const top = Math.max(0, Math.round((view.high - high[i]) * up));
            const right = Math.min(width, Math.max(Math.round((end[span[i]] - view.from) * across), left + least));
            const foot = Math.round((view.high - low[i]) * up);
            const bottom = Math.min(height, foot > 0 ? Math.max(foot, top + least) : 0);
            const kind = colouring.kindOf[own];
            const fill = least ? markColour : fills[kind];
            // Blocks that have room for it get a pale edge, which tells a user's jobs apart.
            const edge = right - left >= 4 && bottom - top >= 4 ? 1 : 0;
            for (let y = top; y < bottom && left < right; y++) {
                const row = y * width;
                pixels.fill(y < bottom - edge ? fill : edges[kind], row + left, row + right);
                pixels.fill(edges[kind], row + right - edge, row + right);
            }
        }
        return image;
    }

    /**
     * -1 if the cpu is idle then.
     * @param {number} time
     * @param {number} cpu
     */
    jobAt(time, cpu) {
        const { job, start, end } = this.model.running;
        const { span, low, high } = this.blocks;
        const found = span.findIndex((own, i) =>
            low[i] <= cpu && cpu < high[i] && start[own] <= time && time < end[own]);
        return found < 0 ? -1 : job[span[found]];
    }
}
