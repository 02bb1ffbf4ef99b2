// Calling the daemon, and hearing from it.
//
// The token travels in a header, never in a cookie: a browser adds it to no request of another
// site's making, and no other origin can read it.
/* exported daemon, Refusal, isUnauthorized, Refresher */
"use strict";

const LOGIN_LASTS = 7 * DAY;
const NO_REPLY = "the daemon does not answer; if it has restarted, run 'rota web' again";
/** A burst of events says no more than its first one does. After so many bytes, the rest is skipped. */
const EVENT_BYTES_MAX = 1 << 16;

class Refusal extends Error {
    /**
     * @param {number} code of HTTP, or 0 if no reply came
     * @param {string} message
     */
    constructor(code, message) {
        super(message);
        this.code = code;
    }
}

/** @param {unknown} error */
function isUnauthorized(error) {
    return error instanceof Refusal && error.code === 401;
}

const daemon = {
    caller: { name: "", admin: false, readOnly: true },
    /** By how much its clock is ahead of this machine's. */
    skew: 0,
    /** @type {AbortController | null} */
    stream: null,

    now() {
        return Date.now() + this.skew;
    },

    /**
     * @param {string} method
     * @param {object} params
     * @param {AbortSignal} [signal]
     * @returns {Promise<any>}
     */
    async call(method, params, signal, token = localStorage.getItem("token")) {
        const headers = { Authorization: `Bearer ${token}` };
        const noReply = () => Promise.reject(new Refusal(0, NO_REPLY));
        const response = await fetch(`v1/methods/${method}`,
            { method: "POST", headers, body: JSON.stringify(params), signal }).catch(noReply);
        const reply = await response.json().catch(noReply);
        signal?.throwIfAborted();
        if (!response.ok)
            throw new Refusal(response.status, reply.error.message);
        return reply;
    },

    /** @param {string} code from a link, which works once */
    async logIn(code) {
        const terms = { name: "page", expires_in: LOGIN_LASTS / SECOND, transient: true };
        const { token } = await this.call("create_token", terms, undefined, code);
        await this.logOut();
        localStorage.setItem("token", token);
        localStorage.setItem("is-own", "true");
    },

    /** A token that was pasted may be in use elsewhere, so it is only forgotten. */
    async logOut() {
        this.stream?.abort();
        if (localStorage.getItem("is-own"))
            await this.call("revoke_token", { token_id: localStorage.getItem("token") }).catch(() => {});
        localStorage.clear();
    },

    /** @param {Job} job */
    isControlling(job) {
        return this.caller.admin || this.caller.name === job.user;
    },

    /**
     * Opens the stream of events unless it is open. Any may have been missed until then.
     * @param {(events: string | null) => void} onNews
     */
    async listen(onNews) {
        if (this.stream)
            return;
        const stream = (this.stream = new AbortController());
        try {
            const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
            const { ok, body } = await fetch("v1/events", { headers, signal: stream.signal });
            if (!ok || !body)
                return;
            const reader = body.pipeThrough(new TextDecoderStream()).getReader();
            for (let size = 0; size < EVENT_BYTES_MAX;) {
                const { value } = await reader.read();
                onNews(size > 0 && value ? value : null);
                size += value ? value.length : Infinity;
            }
        } catch {
            // The next call meets the same trouble, and shows it.
        } finally {
            stream.abort();
            this.stream = null;
        }
    },
};

/**
 * Keeps a part of the page up to date. However much happens, it rests for three times as long as
 * its work took, so that a long queue or a busy daemon is asked less often.
 */
class Refresher {
    /**
     * @param {(signal: AbortSignal) => Promise<void>} work
     * @param {(error: Error) => void} onError
     * @param {number} interval when there is no news
     */
    constructor(work, onError, interval = 5 * SECOND) {
        this.work = work;
        this.onError = onError;
        this.interval = interval;
        /** @type {AbortController | null} */
        this.running = null;
        this.timer = 0;
        this.restsUntil = 0;
        this.hasNews = false;
    }

    stop() {
        clearTimeout(this.timer);
        this.running?.abort();
        this.running = null;
        this.timer = 0;
    }

    /** Drops what is under way. */
    async now() {
        this.stop();
        const { signal } = (this.running = new AbortController());
        const began = performance.now();
        this.hasNews = false;
        await this.work(signal).catch(error => signal.aborted || this.onError(error));
        if (signal.aborted)
            return;
        this.running = null;
        this.restsUntil = performance.now() + Math.max(SECOND / 2, 3 * (performance.now() - began));
        this.plan();
    }

    soon() {
        this.hasNews = true;
        if (this.timer)
            this.plan();
    }

    plan() {
        clearTimeout(this.timer);
        const rest = this.restsUntil - performance.now();
        this.timer = setTimeout(() => this.now(), this.hasNews ? rest : Math.max(rest, this.interval));
    }
}
