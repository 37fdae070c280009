import os
import shutil

from selenium import webdriver

CHROMIUM_PATH, DRIVER_PATH = shutil.which("chromium"), shutil.which("chromedriver")
_OFFLINE_FLAGS = (
    "--disable-quic --no-first-run --disable-background-networking --disable-component-update"
)


def start_headless_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM_PATH
    flags = f"--headless --disable-gpu --disable-sync --no-proxy-server {_OFFLINE_FLAGS}".split()
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    for flag in flags:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(DRIVER_PATH))
