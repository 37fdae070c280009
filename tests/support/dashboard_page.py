"""Drives the dashboard in a browser, as its user would."""

from selenium.webdriver import ActionChains

from tests.support.installation import wait_until

# Returns each text whose contrast with its background is below 4.5, by WCAG 2's formula.
_FIND_LOW_CONTRAST = """
const parse = (color) => color.match(/[\\d.]+/g).map(Number);
const getLuminance = (color) => parse(color).slice(0, 3)
  .map((v) => ((v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4))
  .reduce((sum, v, index) => sum + v * [0.2126, 0.7152, 0.0722][index], 0);
const getBackground = (element) => {
  const color = getComputedStyle(element).backgroundColor;
  return parse(color)[3] === 0 ? getBackground(element.parentElement) : color;
};
return [...document.body.querySelectorAll("*")].filter((element) => {
  if (![...element.childNodes].some((node) => node.data?.trim())) return false;
  const style = getComputedStyle(element);
  const colors = [element.closest("svg") ? style.fill : style.color, getBackground(element)];
  const [first, second] = colors.map((color) => getLuminance(color) + 0.05);
  return !element.matches("title") && Math.max(first / second, second / first) < 4.5;
}).map((element) => element.textContent);
"""
_FIND_OVERFLOW = """
const width = document.documentElement.clientWidth;
return [...document.body.querySelectorAll(":not(svg *, input, option)")].filter((element) =>
  element.getBoundingClientRect().right > width + 1 ||
  (element.clientWidth && element.scrollWidth > element.clientWidth + 1 && !element.children.length)
).map((element) => element.outerHTML.slice(0, 80));
"""


class DashboardPage:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url
        self.set_viewport(1100, 700)

    def set_viewport(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def set_color_scheme(self, name):
        features = [{"name": "prefers-color-scheme", "value": name}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open_path(self, path=""):
        self.browser.get(self.url + path)
        return self

    def find_element(self, selector):
        return self.browser.find_element("css selector", selector)

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.browser.execute_script(script, selector)

    def get_text(self, selector):
        return " ".join(self.get_texts(selector))

    def get_scroll_position(self):
        return self.browser.execute_script("return scrollY")

    def press_keys(self, keys):
        ActionChains(self.browser, duration=0).send_keys(keys).perform()
        self.wait_until_idle()

    def click_element(self, selector):
        element = self.find_element(selector)
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", element)
        element.click()
        self.wait_until_idle()

    def wait_until_idle(self):
        script = "return document.readyState == 'complete' && !document.querySelector('.busy')"
        wait_until(lambda: self.browser.execute_script(script))

    def find_low_contrast_texts(self):
        return self.browser.execute_script(_FIND_LOW_CONTRAST)

    def find_overflowing_elements(self):
        return self.browser.execute_script(_FIND_OVERFLOW)
