"""The page of `rota web`, in Chromium."""

import http.server
import json
import os
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import FULL_SIZE, read_when_written, until
from over_http import ANY_PORT, Api
from selenium.webdriver import ActionChains, Keys
from test_shared import SETTINGS, identity, machine  # noqa: F401

# One worker takes them all, and so starts one browser.
pytestmark = pytest.mark.xdist_group("page")

BLUE, DARK_PAPER = [0x3f, 0x6f, 0xb5, 255], "rgb(27, 33, 43)"


class Page:
    def __init__(self, browser, rota):
        self.browser, self.rota, self.run = browser, rota, browser.execute_script

    def log_in(self, **who):
        self.link = self.rota("web", **who).stdout.strip()
        self.url = self.link.partition("#")[0]
        self.browser.get("about:blank")
        self.browser.get(self.link)
        self.shows("connection", "Live")
        return self

    def go(self, address):
        self.run("location.hash = arguments[0]", address)

    def element(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, id):
        script = "const it = element(arguments[0]); return it.checkVisibility() ? it.innerText : ''"
        return " ".join(self.run(script, id).split())

    def shows(self, id, wanted):
        """Waits for it, and returns all of that element's text."""
        return until(lambda: wanted in (text := self.text(id)) and text, f"{wanted!r} in #{id}")

    def lists(self, wanted, id="jobs"):
        """Waits until the table's first column is that."""
        script = "return [...element(arguments[0]).querySelectorAll('td:first-child')]" \
                 ".map(cell => cell.innerText)"
        until(lambda: self.run(script, id) == list(map(str, wanted)), f"{wanted} in #{id}")

    def focus(self):
        return self.run("return document.activeElement.id")

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def type(self, selector, text):
        self.element(selector).send_keys(Keys.CONTROL + "a" + Keys.NULL + Keys.DELETE + text)

    def place(self, instant, row):
        return self.run("const {x, y} = Chart.getChart('bookings').scales;"
                        "return [x.getPixelForValue(arguments[0] * 1000),"
                        "        y.getPixelForValue(arguments[1])].map(Math.round)", instant, row)

    def colour(self, instant, row):
        return self.run("return [...Chart.getChart('bookings').ctx"
                        ".getImageData(...arguments, 1, 1).data]", *self.place(instant, row))

    def point(self, instant, row):
        canvas, (x, y) = self.element("#bookings"), self.place(instant, row)
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(
            canvas, x - canvas.size["width"] // 2, y - canvas.size["height"] // 2)


@pytest.fixture
def page(browser, rota):
    """An error in a script, or anything that the page's policy blocks, fails the test."""
    yield Page(browser, rota)
    log = browser.get_log("browser")
    browser.get("about:blank")
    assert [line for line in log if line["level"] == "SEVERE" and line["source"] != "network"] == []


def sleeper(rota, name, *options, **who):
    return rota.submit("-J", name, *options, "--", "sleep", "600", **who)


def test_a_job_appears_with_its_reason_and_can_be_held_released_and_cancelled(page, rota):
    page.log_in().go("queue")
    page.shows("jobs", "The queue is empty")
    # From here on, only an event makes it look again.
    page.run("for (const each of Object.values(refreshers)) { each.interval = DAY; each.now(); }")
    sleeper(rota, "first", "-c4", "-t1h")
    page.shows("jobs", "first")
    job = sleeper(rota, "second", "-c2", "-t1h")
    assert "no room · promised by" in page.shows("jobs", "second")
    page.shows("figures", "Running 1 Waiting 1 Promised 1 Cpus in use 4of 4")

    page.element("#jobs tr:last-child td:nth-child(2)").click()
    assert "In the way 1" in (shown := page.shows("job-why", "Promised by"))
    assert rota.json("why", job)["causes"][0]["text"][1:20] in shown
    for action, state in ("hold", "held"), ("release", "queued"):
        page.element(f"[value={action}]").click()
        page.shows("job-actions", state)
        assert rota.state(job) == state

    page.element("[value=cancel]").click()
    page.press(Keys.ENTER)  # the harmless answer has the focus
    assert (page.text("confirm"), rota.state(job)) == ("", "queued")
    page.element("[value=cancel]").click()
    page.element("#confirmed").click()
    assert page.shows("job-actions", "cancelled") == rota.state(job)
    page.lists([1])


def test_the_calendar_has_running_jobs_promises_and_reservations(page, rota):
    rota.configure("policy: easy\n")
    rota("reserve", "add", "upgrade", "--start", "+3h", "--duration", "1h")
    sleeper(rota, "short", "-t1h")
    now = rota.await_state(sleeper(rota, "long", "-c2", "-t2h"), "running")["started"]
    sleeper(rota, "wide", "-c4", "-t50m")
    page.log_in().lists([3], "promises")
    assert "upgrade maintenance all" in page.text("reservations")

    def tip(minutes, row):
        page.point(now + 60 * minutes, row).perform()
        return page.text("tip")

    for minutes, row, name in (100, 0.1, "long"), (50, 0.7, "short"):
        assert page.colour(now + 60 * minutes, row) == BLUE and f"name {name}" in tip(minutes, row)
    for minutes, row in (50, 0.9), (100, 0.7):
        assert page.colour(now + 60 * minutes, row) != BLUE and tip(minutes, row) == ""
    assert "name wide" in tip(150, 0.9) and "promised by" in page.text("tip")
    page.point(now + 150 * 60, 0.9).click().perform()
    page.shows("job-why", "In the way")
    assert page.text("job-title") == "wide job 3"

    rota("cancel", 3)
    page.lists([], "promises")
    for button in "zoom-out", "later":
        page.element("#" + button).click()
    until(lambda: "reserved upgrade" in tip(210, 0.5), "the reservation")


def test_it_works_by_keyboard_in_the_dark_and_on_a_phone(page, rota, browser):
    rota.await_state(sleeper(rota, "a-name-that-is-much-too-long-for-a-phone", "-t1h"), "running")
    sleeper(rota, "next", "-c4", "-t1h")
    page.log_in().lists([2], "promises")
    until(lambda: page.press(Keys.TAB) or page.focus() == "bookings")
    page.press(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    page.shows("job-actions", "Hold")
    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    rota.await_state(2, "held")
    page.shows("job-actions", "Release")
    page.press(Keys.ESCAPE)
    until(lambda: page.focus() == "bookings")
    page.press("2")
    page.lists([1, 2])
    page.press("/", "nex")
    page.lists([2])

    cdp = browser.execute_cdp_cmd
    cdp("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme",
                                                     "value": "dark"}]})
    cdp("Emulation.setDeviceMetricsOverride",
        {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False})
    try:
        assert page.run("return getComputedStyle(element('top')).backgroundColor") == DARK_PAPER
        for view, id, text in [("calendar", "legend", ""), ("queue", "jobs", "a-name"),
                               ("nodes", "node-table", "local"), ("shares", "queue-table", "main"),
                               ("whatif", "ask", "Compare"), ("queue?job=1", "job", "Details")]:
            page.go(view)
            page.shows(id, text)
            until(lambda: page.run("const {scrollWidth, clientWidth} = document.documentElement;"
                                   "return scrollWidth === clientWidth"), f"{view} to fit")
    finally:
        cdp("Emulation.setEmulatedMedia", {})
        cdp("Emulation.clearDeviceMetricsOverride", {})


def test_output_is_live_and_markup_stays_text(page, rota):
    nasty = "</script><img src=x onerror=alert(1)><b>&amp;"
    script = r'printf "%s\n10%%\r\033[32m99%%\033[0m\n" "$0";' \
             r' until [ -e go ]; do sleep 0.02; done; seq 100000; printf "\342\200\256end\a\n"'
    rota.submit("-J", nasty, "-t1h", "--", "sh", "-c", script, nasty)
    sleeper(rota, nasty, "-c4", "-t1h")
    page.log_in().shows("promises", nasty)
    page.point(rota.await_state(1, "running")["started"] + 1800, 0.1).click().perform()
    assert page.shows("output", "99%") == nasty + " 99%"
    assert nasty in page.text("job-title") and nasty in page.text("job-details")
    page.go("queue?job=1")
    page.shows("jobs", nasty)
    page.element("[value=cancel]").click()
    assert nasty in page.text("confirm")
    page.press(Keys.ESCAPE)
    assert page.run("return [document.images.length, document.scripts.length]") == [0, 3]

    rota.open("go")
    shown = page.shows("output", "100000 \ufffdend\ufffd")
    assert len(shown) <= 65536 and "the end of 575K" in page.text("output-note")
    page.go("queue?job=" + nasty)
    page.shows("job-why", nasty[1:20])
    assert page.run("return document.images.length") == 0


def test_filters_shares_nodes_and_what_if(page, rota):
    rota.configure("policy: fcfs\nqueues: [{name: main}, {name: side}]\nshares: {ann: 3, bob: 1}\n")
    rota("run", "-J", "broken", "--", "false", status=1)
    rota.await_state(sleeper(rota, "holder", "-c3", "-t1h"), "running")
    sleeper(rota, "wide", "-c4", "-t1h")
    sleeper(rota, "small", "-t10m", "--array", "1-2")
    sleeper(rota, "parked", "-q", "side", "--hold")
    page.log_in().go("queue")
    assert "2 queued · others first" in page.shows("jobs", "estimated")
    for state, ids in ("Fa", [1]), ("W", [3, "4[1-2]"]), ("H", [5]):
        page.element("#queue-view [name=state]").send_keys(state + Keys.TAB)
        page.lists(ids)
    for filters, ids in [("search=4", [4.1, 4.2]), ("search=1", [1]), ("search=w*", [3]),
                         ("queue=side", [5]), ("user=nobody", [])]:
        page.go("queue?" + filters)
        page.lists(ids)
    page.element("#mine").click()
    page.lists([2, 3, "4[1-2]", 5])

    page.go("nodes")
    page.shows("node-table", "local up 3 of 4")
    page.go("shares")
    page.shows("share-table", "ann 3 60.0% 0.0%")

    page.go("whatif")
    page.shows("ask", "Compare")
    page.type("[name=set]", "polcy=easy")
    page.element("#ask").click()
    page.shows("answer", "did you mean")
    page.type("[name=set]", "")
    page.element("[name=policy]").send_keys("easy")
    page.type("[name=time]", "5m" + Keys.ENTER)
    shown = page.shows("answer", "Of 3 waiting jobs, 2 would start sooner and 0 later")
    assert "The extra job would start in 20m" in shown and "4.1 small" in shown


def test_a_link_works_once_and_a_login_ends_with_the_daemon(page, rota, browser):
    rota.configure(ANY_PORT % "")
    opener = rota.work / "opener"
    opener.write_text('#!/bin/sh\necho "$@" > opened\n')
    opener.chmod(0o755)
    link = rota("web", env={"BROWSER": str(opener)}).stdout.strip()
    signpost = read_when_written(rota.work / "opened").strip()
    assert link.partition("=")[2] not in signpost  # everybody can read a program's arguments
    assert Path(urlsplit(signpost).path).stat().st_mode & 0o77 == 0
    browser.get(signpost)
    until(lambda: browser.current_url.endswith("/#calendar"))
    page.shows("connection", "Live")
    browser.refresh()
    page.shows("connection", "Live")
    assert [token["name"] for token in rota.json("token")] == ["page"]
    page.element("#log-out").click()
    until(lambda: rota.json("token") == [])
    browser.get(link)
    page.shows("login", "That link has been used")

    reader = Api(rota, "--read-only").keys
    job = sleeper(rota, "mine", "--hold")
    page.type("#token", reader["token"] + Keys.ENTER)
    page.shows("caller", "read-only")
    page.go(f"queue?job={job}")
    assert page.shows("job-actions", "held") == "held"

    page.log_in()
    rota("web")
    rota("server", "stop")
    page.shows("trouble", "does not answer")
    assert [token["id"] for token in rota.json("token")] == [reader["id"]]


ANOTHER_SITE = """<body><script>
const [target, cancel] = [%s, "v1/jobs/1/cancel"];
const settled = promise => promise.then(reply => reply.type, () => "blocked");
const loaded = (name, load) => new Promise(done => {
    const frame = Object.assign(document.createElement("iframe"), {name});
    document.body.append(frame);
    frame.onload = () => done(frame.contentDocument);
    load(frame);
});
const form = Object.assign(document.createElement("form"),
                           {action: target + cancel, method: "post", target: "posted"});
outcomes = Promise.all([
    settled(fetch(target + cancel, {method: "POST", mode: "no-cors", credentials: "include"})),
    settled(fetch(target + cancel, {method: "POST", headers: {Authorization: "Bearer guess"}})),
    settled(fetch(target + "v1/jobs", {credentials: "include"})),
    loaded("posted", () => document.body.appendChild(form).submit()),
    loaded("framed", frame => frame.src = target + "#queue?job=1"),
    localStorage.length,
]);
</script>"""


def test_another_sites_page_cannot_act_for_a_user(page, rota, browser):
    job = sleeper(rota, "precious", "--hold")
    body = (ANOTHER_SITE % json.dumps(page.log_in().url)).encode()

    class Site(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + body)

    # On the same host, it would even be sent the page's cookies.
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        browser.get(f"http://127.0.0.1:{site.server_port}/")
        outcomes = browser.execute_async_script("outcomes.then(arguments[0])")
        site.shutdown()
    assert outcomes == ["opaque", "blocked", "blocked", None, None, 0]
    browser.switch_to.frame("posted")
    assert "Authorization: Bearer" in page.run("return document.body.innerText")
    browser.switch_to.default_content()
    browser.switch_to.frame("framed")
    assert page.run("return document.getElementById('app')") is None
    browser.switch_to.default_content()
    browser.get_log("browser")

    browser.get(f"{page.url}#queue?job={job}")
    page.shows("job-actions", "Cancel")  # the user was logged in all along
    assert rota.state(job) == "held"


@pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be several users")
def test_on_a_shared_instance_only_ones_own_jobs_can_be_changed(page, rota, machine):  # noqa: F811
    ann, bob = identity("games"), identity("man")
    assert "an administrator turns it on" in rota("web", status=1, **ann).stderr
    rota.configure(SETTINGS + ANY_PORT % "")
    rota("server", "reload")
    hers, his = sleeper(rota, "hers", "--hold", **ann), sleeper(rota, "his", "--hold", **bob)
    for who, job, controls in (ann, hers, True), (ann, his, False), ({}, his, True):
        page.log_in(**who).go(f"queue?job={job}")
        assert ("Cancel" in page.shows("job-actions", "held")) == controls
        assert ("sleep 600" in page.text("job-details")) == controls


def test_a_long_queue_on_many_nodes_is_never_fetched_whole(page, rota):
    count = 100000 if FULL_SIZE else 4000
    rota.configure("policy: easy\n",
                   nodes='nodes: [{name: local, cpus: 4}, {name: "n[001-999]", cpus: 4}]\n')
    page.log_in().shows("calendar-pages", "Nodes 1 to 32 of 1,000")
    page.run("performance.setResourceTimingBufferSize(1e6)")
    rota.submit_all({"command": ["sleep", "600"], "name": f"job-{n}", "cpus": 4,
                     "time": 3600 + n % 9} for n in range(1, count + 1))
    page.shows("figures", f"Waiting {count - 1:,}")
    page.element("#calendar-pages a[href]").click()
    page.shows("calendar-pages", "Nodes 33 to 64 of 1,000")
    page.lists([2], "promises")

    page.go("queue")
    page.lists(range(1, 51))
    page.element("#next-jobs").click()
    page.lists(range(51, 101))
    page.go(f"queue?search=job-{count}&job={count}")
    page.lists([count])
    page.shows("job-why", f"Rank {count - 1:,} of {count - 1:,}")
    replies = page.run("return performance.getEntriesByType('resource')"
                       ".map(reply => reply.encodedBodySize)")
    assert 0 < max(replies) < 20000

    page.go("nodes?search=n99")
    page.lists([f"n99{n}" for n in range(10)], "node-table")
    assert page.run("return document.querySelectorAll('*').length") < 2000
