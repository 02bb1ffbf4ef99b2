// The address says what is shown, as in #queue?user=ann&job=7, so that links and Back work.
// Following one never changes anything.
/* exported route, jobLink, pager */
"use strict";

const route = {
    view() {
        return location.hash.slice(1).split("?")[0];
    },

    params() {
        return new URLSearchParams(location.hash.split("?")[1]);
    },

    /** @param {string} name */
    get(name) {
        return (this.params().get(name) || "").trim();
    },

    /**
     * The present address with some changes. An empty value takes its key away.
     * @param {Record<string, string>} changes
     */
    with(changes) {
        const params = this.params();
        for (const [name, value] of Object.entries(changes))
            value ? params.set(name, value) : params.delete(name);
        return `#${this.view()}?${params}`.replace(/\?$/, "");
    },

    /** The search as a glob. Unless it has wildcards, it may match anywhere. */
    pattern() {
        const search = this.get("search");
        return /[*?]/.test(search) ? search : `*${search}*`;
    },

    /** @param {number} size of a page */
    offset(size) {
        return size * Math.max(0, (parseInt(this.get("page")) || 1) - 1);
    },
};

/** @param {string} id */
function jobLink(id, text = id) {
    const made = link(route.with({ job: id }), text);
    made.className = "job";
    made.toggleAttribute("aria-current", route.get("job") === id);
    return made;
}

/**
 * A footer's contents, which are none if all fits on the page that is shown.
 * @param {string} noun
 * @param {number} count
 * @param {number} size of a page
 */
function pager(noun, count, size) {
    const offset = route.offset(size);
    const last = Math.min(offset + size, count);
    if (offset === 0 && last === count)
        return [];
    /** @type {(text: string, page: number) => HTMLElement} */
    const step = (text, page) => {
        const made = styled("a", "button", text);
        if (page >= 1 && (page - 1) * size < count)
            made.setAttribute("href", route.with({ page: `${page}` }));
        return made;
    };
    const page = Math.min(offset / size, Math.ceil(count / size)) + 1;
    const range = `${noun} ${countText(offset + 1)} to ${countText(last)} of ${countText(count)}`;
    return [
        make("p", offset < count ? range : ""),
        styled("div", "controls", step("Previous", page - 1), step("Next", page + 1)),
    ];
}
