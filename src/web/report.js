// The page of `rota sim --html`: puts the views into report.html, and wires up its controls.
"use strict";

/**
 * @param {Model} model
 * @param {number} job
 */
function describeJob(model, job) {
    const { jobs, dated, states } = model.data;
    const { user, queue, cpus, limit } = model.shapeOf(job);
    const [promised, recorded] = [jobs.promised[job], jobs.recorded[job]].map(milliseconds);
    return [
        ["job", jobs.id[job]],
        ["name", jobs.name[job]],
        ["user", user],
        ["queue", queue],
        ["cpus", countText(cpus)],
        ["submitted", instantText(model.submit[job], dated)],
        ["waited", durationText(model.wait[job])],
        ["in the log", recorded < 0 ? "" : `waited ${durationText(recorded)}`],
        ["promised", promised < 0 ? "" : instantText(model.submit[job] + promised, dated)],
        ["started", instantText(model.start[job], dated)],
        ["ended after", durationText(model.end[job] - model.start[job])],
        ["limit", limit > 0 ? durationText(milliseconds(limit)) : "none"],
        ["state", states[jobs.state[job]]],
    ].filter(([, text]) => text);
}

/** @param {Timeline} timeline */
function showView(timeline) {
    const { from, to } = timeline.view;
    const grain = to - from > HOUR ? MINUTE : SECOND;
    const [first, last] = [from, to].map(time => instantText(time, timeline.model.data.dated, grain));
    element("range").textContent = `${first} to ${last}`;
    element("mean-utilization").textContent = `mean ${percentText(timeline.meanUtilization || 0)}`;
    element("mean-queue").textContent = `mean ${countText(timeline.meanQueue || 0)}`;
    fillLegend(element("legend"), timeline.colouring);
}

/** @param {Timeline} timeline */
function wireControls(timeline) {
    const model = timeline.model;
    const colour = /** @type {HTMLSelectElement} */ (element("colour"));
    colour.onchange = () => {
        const key = colour.value;
        timeline.colouring = key === "user" || key === "queue" ? model.colouringBy(key) : model.colouringByWait();
        timeline.show({});
    };
    const find = /** @type {HTMLInputElement} */ (element("find"));
    find.onchange = () => {
        const wanted = find.value.trim();
        const { id, name } = model.data.jobs;
        const job = !wanted ? -1 : id.includes(wanted) ? id.indexOf(wanted) : name.indexOf(wanted);
        const none = wanted ? [["not found", "no job that ran has this id or name"]] : [];
        fillPairs(element("found"), job < 0 ? none : describeJob(model, job));
        timeline.picture.marked = job;
        if (job < 0)
            timeline.show({});
        else
            timeline.showJob(job);
    };
}

function showReport() {
    /** @type {ReportData} */
    const data = JSON.parse(element("data").textContent || "");
    document.title = `${data.workload} under ${data.settings} - rota`;
    element("workload").textContent = data.workload;
    element("settings").textContent = data.settings;
    fillPairs(element("figures"), data.figures);
    fillPairs(element("recorded"), data.recorded);
    element("recorded-part").hidden = data.recorded.length === 0;
    element("notes").append(...data.notes.map(note => make("li", note)));
    element("notes-part").hidden = data.notes.length === 0;

    setUpCharts();
    const model = new Model(data);
    const timeline = new Timeline(model, showView);
    fillLegend(element("users-legend"), timeline.byUser);
    wireTip(timeline.schedule, point => {
        const job = timeline.picture.jobAt(point.time, point.height);
        return job < 0 ? [] : describeJob(model, job);
    });
    wireControls(timeline);
    drawWaits(model);
    drawWaitsByWidth(model);
    fillUsers(model, element("users"));
}

showReport();
