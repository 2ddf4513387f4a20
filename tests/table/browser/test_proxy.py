import contextlib
import re
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from durak_agents.table import limits
from tests.table.browser.harness import PHONE, SITE, button, play_out, program

DOCS = Path(__file__).parents[3] / "docs" / "table.md"
AROUND = """daemon off; master_process off; pid nginx.pid; events {}
http { access_log off; client_body_temp_path .; proxy_temp_path .;
fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .; %s }"""


@pytest.fixture
def proxy(site, tmp_path):
    """The port of an nginx with the docs' configuration, but on loopback."""
    nginx = program("nginx", "/usr/sbin/nginx")
    keys = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    certify = [program("openssl"), *keys.split(), "-out", "cert.pem", "-subj", f"/CN={SITE}"]
    subprocess.run(certify, cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = re.search(r"```nginx\n(.*?)```", DOCS.read_text("utf-8"), re.DOTALL)[1]
    ours = {
        "listen 443": f"listen 127.0.0.1:{port}",
        ":8000": f":{site.port}",
        "/etc/ssl/durak/": "",
    }
    for documented, here in ours.items():
        assert documented in config
        config = config.replace(documented, here)
    (tmp_path / "nginx.conf").write_text(AROUND % config)
    command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (tmp_path / "nginx.pid").exists():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
        assert process.poll() is None
        yield port
        process.terminate()


def test_two_browsers_finish_a_game_through_nginx_with_tls(site, proxy):
    host, guest = (
        site.blank(ignore_https_errors=True),
        site.blank(ignore_https_errors=True, **PHONE),
    )
    host.goto(f"https://{SITE}:{proxy}/")
    host.locator("#seat-1").select_option("person")
    host.get_by_text("House rules").click()
    host.get_by_label("Cards in the deck").select_option("8")
    host.get_by_label("Cards in a hand").fill("3")
    host.get_by_label("Most bouts").fill("6")
    button(host, "Create the table").click()
    expect(host.locator("#waiting")).to_be_visible()
    guest.goto(host.locator("#link").input_value())
    button(guest, "Take a seat").tap()
    expect(guest.locator("#hand .card")).to_have_count(3)
    hand = guest.locator("#hand .card").all_inner_texts()
    guest.reload()
    expect(guest.locator("#hand .card")).to_have_text(hand, use_inner_text=True)
    play_out(host, guest)
    losers = [page.locator(".ending").inner_text() == "You are the durak" for page in (host, guest)]
    assert losers == [seat == site.rooms[host.url[-6:]].game.durak for seat in (0, 1)]


def test_behind_nginx_each_player_has_a_rate_limit_of_their_own(proxy, monkeypatch):
    monkeypatch.setattr(limits, "REQUEST_RATE", (0, 2))

    def statuses(source):
        transport = httpx.HTTPTransport(verify=False, local_address=source)
        with httpx.Client(transport=transport, headers={"host": SITE}, trust_env=False) as client:
            return [
                client.get(f"https://127.0.0.1:{proxy}/api/setup").status_code for _ in range(3)
            ]

    assert statuses("127.0.0.2") == statuses("127.0.0.3") == [200, 200, 429]
