// The end of a job's output, as it grows.
/* exported OutputPane */
"use strict";

const OUTPUT_KEPT = 1 << 16;

/**
 * As a terminal would leave it, less the colours: a carriage return writes over its line.
 * @param {string} text
 */
function plainOutput(text) {
    // eslint-disable-next-line no-control-regex
    const lines = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").split("\n");
    return printable(lines.map(line => line.split("\r").filter(Boolean).pop() || "").join("\n"));
}

class OutputPane {
    constructor() {
        this.id = "";
        this.text = "";
        /** The file's byte after those that have been read, or -1. */
        this.next = -1;
        this.refresher = new Refresher(signal => this.refresh(signal), error => this.giveUp(error), SECOND);
    }

    /** @param {Job | null} job */
    follow(job) {
        const id = job?.id || "";
        element("output-part").hidden = !id;
        if (id !== this.id) {
            Object.assign(this, { id, text: "", next: -1 });
            fill("output");
            fill("output-note");
            element("output").hidden = true;
        }
        if (!id)
            this.refresher.stop();
        else if (!this.refresher.running && !this.refresher.timer)
            this.refresher.now();
    }

    /**
     * Until the job is next looked at.
     * @param {Error} error
     */
    giveUp(error) {
        fill("output-note", printable(error.message));
        this.refresher.stop();
    }

    /** @param {AbortSignal} signal */
    async refresh(signal) {
        /** @type {(offset: number) => Promise<{text: string, next: number, size: number, ended: boolean}>} */
        const read = offset => daemon.call("output", { id: this.id, offset, limit: OUTPUT_KEPT }, signal);
        let piece = this.next < 0 ? null : await read(this.next);
        if (!piece || piece.size < this.next || piece.size > this.next + OUTPUT_KEPT) {
            piece = await read(-OUTPUT_KEPT);
            this.text = "";
        }
        this.text = (this.text + piece.text).slice(-OUTPUT_KEPT);
        this.next = piece.next;

        const pane = element("output");
        pane.hidden = false;
        const isAtEnd = pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 8;
        fill("output", plainOutput(this.text));
        pane.scrollTop = isAtEnd ? pane.scrollHeight : pane.scrollTop;
        const notes = [!piece.ended && "live", piece.size > OUTPUT_KEPT && `the end of ${sizeText(piece.size)}`];
        fill("output-note", notes.filter(Boolean).join(", "));
        if (piece.ended || document.hidden)
            this.refresher.stop();
    }
}
