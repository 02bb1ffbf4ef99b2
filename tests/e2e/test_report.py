"""The page of `rota sim --html`, in Chromium."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from test_sim import BACKFILL, job, lines, swf

# One worker takes them all, and so starts one browser.
pytestmark = pytest.mark.xdist_group("report")

BLUE, ORANGE, CLEAR = [0x3f, 0x6f, 0xb5, 255], [0xf0, 0x94, 0x36, 255], [0, 0, 0, 0]


class Page:
    def __init__(self, browser, rota, workload, *options):
        text = workload if isinstance(workload, str) else lines(workload)
        self.report = rota.json("sim", "-", "--policy", "easy", "--html", "page.html", *options,
                                input=text)
        self.browser = browser
        browser.get((rota.work / "page.html").as_uri())

    def run(self, script, *args):
        """Once the page has drawn what is due. An error or a blocked request fails the test."""
        self.browser.execute_async_script("requestAnimationFrame(arguments[0])")
        log = self.browser.get_log("browser")
        assert [entry for entry in log if entry["level"] == "SEVERE"] == []
        return self.browser.execute_script(script, *args)

    def element(self, id):
        return self.browser.find_element("id", id)

    def text(self, id):
        return " ".join(self.run("return arguments[0].innerText", self.element(id)).split())

    def view(self, chart="schedule"):
        """Seconds from and to, and cpus from and to."""
        return self.run("const {x, y} = Chart.getChart(arguments[0]).scales;"
                        "return [x.min / 1000, x.max / 1000, y.min, y.max]", chart)

    def place(self, second, cpu):
        return self.run("const {x, y} = Chart.getChart('schedule').scales;"
                        "return [x.getPixelForValue(arguments[0] * 1000),"
                        "        y.getPixelForValue(arguments[1])].map(Math.round)", second, cpu)

    def colour(self, second, cpu):
        return self.run("return [...Chart.getChart('schedule').ctx"
                        ".getImageData(...arguments, 1, 1).data]", *self.place(second, cpu))

    def series(self, chart):
        return self.run("return Object.fromEntries(Chart.getChart(arguments[0]).data.datasets.map("
                        "set => [set.label, set.data.map(point => point.y ?? point)]))", chart)

    def point(self, second, cpu):
        canvas = self.element("schedule")
        x, y = self.place(second, cpu)
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(
            canvas, x - canvas.size["width"] // 2, y - canvas.size["height"] // 2)

    def find(self, text):
        self.element("find").send_keys(Keys.CONTROL + "a" + Keys.NULL + text + Keys.ENTER)
        return self.text("found")


@pytest.fixture
def page(browser, rota):
    return lambda *args: Page(browser, rota, *args)


def test_the_charts_show_the_schedule(page):
    shown = page([*BACKFILL[:1], BACKFILL[1] | {"user": "bob"}, *BACKFILL[2:]], "--cpus", 4)
    assert "mean wait 1m2s" in shown.text("figures")
    assert [shown.colour(*place) for place in [(50, 2.5), (50, 3.5), (5, 3.5), (125, 3.5)]] == [
        BLUE, CLEAR, BLUE, ORANGE]

    def at(chart, second):
        return {label: loads[second * 400 // 170] for label, loads in shown.series(chart).items()}

    assert [at("utilization", second)["cpus busy"] for second in (5, 50, 160)] == [100, 75, 25]
    assert [at("queue", second)["jobs waiting"] for second in (50, 125, 160)] == [2, 1, 0]
    assert at("shares", 125) == {"ann": 0, "bob": 100}
    assert shown.series("waits") == {"in the replay": [50, 0, 50, 0, 0, 0, 0, 0]}
    assert shown.series("waits-by-width")["2 to 4 cpus"][:4] == [50, 50, 50, 100]
    assert shown.text("users") == "ann 61.9% 3 49.33s 2m28s bob 38.1% 1 1m39s 1m39s"

    shown.point(125, 1.5).perform()
    assert "job wide user bob" in shown.text("tip")
    assert "promised day 0 00:01:40" in shown.text("tip")
    Select(shown.element("colour")).select_by_value("queue")
    assert (shown.text("legend"), shown.colour(125, 3.5)) == ("main", BLUE)


def test_all_charts_zoom_together(page):
    shown = page(BACKFILL, "--cpus", 4)
    shown.point(20, 0.5).click_and_hold().perform()
    shown.point(60, 2.5).release().perform()
    assert shown.view() == pytest.approx([20, 60, 0, 3], abs=0.5)
    assert shown.view("queue")[:2] == shown.view()[:2]
    assert (shown.text("mean-utilization"), shown.text("mean-queue")) == ("mean 75.0%", "mean 2")
    for button, view in [("later", [40, 80]), ("zoom-in", [50, 70]), ("zoom-out", [40, 80]),
                         ("earlier", [20, 60]), ("whole", [0, 170]), ("zoom-out", [0, 170])]:
        shown.element(button).click()
        assert shown.view()[:2] == pytest.approx(view, abs=0.5)
    assert "waited 0s" in shown.find("fits") and shown.view() == [0.5, 10.5, 0, 4]
    assert "not found" in shown.find("nothing")


def test_users_text_stays_text(page):
    nasty = "</script><!--<img src=x onerror=alert(1)>=1+1\x1b[2J\u202e"
    seen = r"</script><!--<img src=x onerror=alert(1)>=1+1\x1b[2J\xe2\x80\xae"
    shown = page([job(nasty, user=nasty, name=nasty), job(nasty, cpus=2)], "--cpus", 1)
    shown.point(5, 0.5).perform()
    assert shown.text("tip").count(seen) == 3
    assert all(seen in shown.text(id) for id in ["legend", "users-legend", "users", "notes"])
    assert shown.run("return [document.images.length, document.scripts.length]") == [0, 3]


def test_a_history_has_dates_and_its_real_waits(page):
    shown = page("JobID|Submit|Start|End|NCPUS\n1|1803888000|1803888030|1803974430|2\n")
    assert shown.text("range") == "2027-03-01 09:00 to 2027-03-02 09:00"
    assert "real mean wait 30s" in shown.text("recorded")
    assert shown.series("waits")["in the log"][:2] == [0, 100]


def test_a_job_that_was_preempted_is_drawn_in_its_pieces(page, rota):
    (rota.work / "site.yaml").write_text(
        "preempt: queue\nqueues: [{name: a}, {name: b, priority: 1}]")
    shown = page([job(1, 0, 100, time=200), job(2, 30, 20, time=20, queue="b", user="bob")],
                 "--cpus", 1, "--config", "site.yaml")
    assert [shown.colour(second, 0.5) for second in (15, 40, 100)] == [BLUE, ORANGE, BLUE]


def test_no_job_ran(page):
    assert "wider than the machine" in page([job(1, cpus=2)], "--cpus", 1).text("notes")


@pytest.mark.large
def test_300000_jobs(page):
    log = "".join(swf(id, 10 * id, 1 + id * 7919 % 200, 1 + id % 7, 300) for id in range(300000))
    shown = page(log, "--cpus", 50)
    assert shown.text("mean-utilization") == f"mean {shown.report['utilization']:.1%}"
    assert "job 299999" in shown.find("299999")
    assert shown.view()[1] - shown.view()[0] < 1000
