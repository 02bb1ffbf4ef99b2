// The schedule's picture: a block for each job, with time across and cpus up. Blocks are written
// straight into pixels, since a canvas would take seconds to fill 300,000 rectangles.
/* exported SchedulePicture */
"use strict";

/**
 * A colour as the four bytes of a pixel.
 * @param {string} colour like "#3f6fb5"
 */
function pixelOf(colour) {
    const [red, green, blue] = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
    return new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
}

class SchedulePicture {
    /** @param {Model} model */
    constructor(model) {
        this.model = model;
        this.blocks = placeOnCpus(model);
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
        const colours = colouring.colours.map(pixelOf);
        const markColour = pixelOf("#1a202c");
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
            let right = Math.round((end[span[i]] - view.from) * across);
            let bottom = Math.round((view.high - low[i]) * up);
            // Blocks that have room for it keep a gap, which tells a user's jobs apart.
            if (right - left >= 4 && bottom - top >= 4) {
                right--;
                bottom--;
            }
            right = Math.min(width, Math.max(right, left + least));
            bottom = Math.min(height, bottom > 0 ? Math.max(bottom, top + least) : 0);
            const colour = least ? markColour : colours[colouring.kindOf[own]];
            for (let y = top; y < bottom && left < right; y++)
                pixels.fill(colour, y * width + left, y * width + right);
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
