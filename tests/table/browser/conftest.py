import math
import time
import types

import pytest
from playwright.sync_api import Locator, Page, Touchscreen, expect, sync_playwright

from durak_agents.table import limits, review
from durak_agents.table.bots import Bots
from durak_agents.table.server import make_app
from tests.table.browser.harness import FIREFOX, NEVER, PATIENCE, SITE, Site, program, serving

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {SITE} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Or each window would load two pages of Chromium's own, and take twice as long to open.
LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,"
    # This list replaces Playwright's, of which these are needed.
    "AimEnabled,HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,"
    "PaintHolding,PreconnectToSearch",
]


@pytest.fixture(scope="package")
def browser():
    """Chromium, or with TEST_BROWSER=firefox the system's Firefox, through WebDriver BiDi."""
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        if FIREFOX:
            browser = playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=program("firefox-esr", "firefox"),
                firefox_user_prefs={
                    "network.dns.forceResolve": "127.0.0.1",
                    "network.proxy.type": 0,
                    "ui.prefersReducedMotion": 1,
                },
            )
        else:
            chromium = program("chromium", "chromium-browser", "google-chrome")
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET + LEAN)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def server(browser):
    """In this process, so that a test can shrink its limits and stack its deck."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MESSAGE_RATE", (1000, 1000))  # a script is faster than people
        patch.setattr(limits, "REQUEST_RATE", (1000, 1000))
        patch.setattr(limits, "SWEEP_SECONDS", 0.05)
        patch.setattr(limits, "REVIEW_PLAYOUTS", 8)
        for wait in ("CUT_SECONDS", "CLAIM_SECONDS", "REVIEW_SECONDS", "JUDGING_SECONDS"):
            patch.setattr(limits, wait, NEVER)
        review.warm_up(bots := Bots())
        app = make_app(bots, pace=0, sites=[SITE])
        with serving(app, proxies=["127.0.0.0/31"]) as port:
            yield app, port


@pytest.fixture
def site(browser, server, skip_time, monkeypatch):
    site = Site(browser, *server, monkeypatch)
    yield site
    site.close()
    assert not site.faults


@pytest.fixture(autouse=FIREFOX)
def in_firefox(monkeypatch):
    """Its driver sends keys only to the front window, and lacks some other things."""
    press, fill = Locator.press, Locator.fill

    def pressing(locator, key):
        locator.page.bring_to_front()
        press(locator, key)

    def filling(locator, text):
        locator.evaluate("field => field.value = ''")
        fill(locator, text)

    monkeypatch.setattr(Locator, "press", pressing)
    monkeypatch.setattr(Locator, "fill", filling)
    monkeypatch.setattr(Locator, "tap", Locator.click)
    for owner, name in (Page, "expect_download"), (Page, "route"), (Touchscreen, "tap"):
        monkeypatch.setattr(owner, name, lambda *_, name=name: pytest.skip(f"Firefox lacks {name}"))


@pytest.fixture
def skip_time(monkeypatch):
    """Stop the rooms' clock. Calling this moves it on by some seconds."""
    skipped = [math.ceil(time.monotonic())]  # whole seconds add up exactly
    clock = types.SimpleNamespace(monotonic=lambda: sum(skipped))
    for module in ("room", "seats"):
        monkeypatch.setattr(f"durak_agents.table.{module}.time", clock)
    return skipped.append
