"""The example page, in headless Chromium."""

import functools
import threading
import wave
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from bench import silero
from support.eddyc import eddyc
from support.installed import copy_example
from test_silero import onnxruntime_probabilities

RATE = 16000
# Chromium scales 16-bit samples by another factor on each side of zero, which 1e-3 covers.
SPEECH = np.round(silero.speech(2.048, RATE) * 32768) / 32768


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = copy_example("browser", tmp_path_factory.mktemp("site") / "browser")
    flags = "--bind sr=16000 --state stateN=state --shape state=2x1x128 --target wasm32"
    eddyc("compile", silero.model_path(), "-o", folder / "vad.wasm", *flags.split())
    with wave.open(str(folder / "speech.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.repeat(SPEECH * 32768, 2).astype("<i2").tobytes())
    return folder


@pytest.fixture
def page(site):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-audio-capture={site / 'speech.wav'}"]
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as driver:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = driver.chromium.launch(executable_path="/usr/bin/chromium", args=flags).new_page()
        errors = []
        page.on("pageerror", errors.append)
        page.goto(f"http://127.0.0.1:{server.server_port}")
        expect(page.get_by_role("status")).to_contain_text("Choose a recording", timeout=60_000)
        yield page
        server.shutdown()
    assert not errors


def plotted(page):
    points = page.locator("polyline").get_attribute("points").split()
    return [float(point.split(",")[1]) for point in points]


def test_a_recording(page, site):
    status = page.get_by_role("status")
    for _ in range(2):
        page.get_by_label("Recording").set_input_files(site / "speech.wav")
        expect(status).to_contain_text("of 2.0 seconds", timeout=60_000)
        want = onnxruntime_probabilities(SPEECH, RATE)
        np.testing.assert_allclose(plotted(page), want, atol=1e-3)
        page.get_by_label("Recording").set_input_files(site / "page.mjs")
        expect(status).to_contain_text("Cannot read page.mjs", timeout=60_000)


def test_the_microphone(page):
    page.get_by_role("button", name="Listen").click()
    expect(page.get_by_role("status")).to_contain_text("of 9.6 seconds", timeout=120_000)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Listen")).to_be_enabled()
    probabilities = plotted(page)
    assert min(probabilities) < 0.2
    assert max(probabilities) > 0.8
