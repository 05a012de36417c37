"""A page object that drives the labelling app in Chromium as an annotator would."""

import os
import shutil
from collections import defaultdict
from contextlib import contextmanager
from itertools import groupby

from playwright.sync_api import sync_playwright

CHROMIUM_PATH = os.environ.get("FOODCURATE_CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
ENTER_DEBOUNCE_MS = 260  # The app ignores a second Enter within this interval.
DESKTOP_VIEWPORT = {"width": 1440, "height": 900}
PHONE_VIEWPORT = {"width": 390, "height": 800}
READ_TILES_SCRIPT = """tiles => tiles.map(tile => ({
    id: tile.dataset.id, caption: tile.lastChild.textContent,
    chips: [...tile.querySelectorAll(".chips button")].map(chip => chip.dataset.label)
}))"""


@contextmanager
def launch_chromium():
    """Yield a headless browser that resolves no host name, so that its background requests stay local."""
    with sync_playwright() as playwright:
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=arguments)
        yield browser
        browser.close()


class Annotator:
    """Opens `url` in `page`. Every click, drag and key press increments `action_count`."""

    def __init__(self, page, url, login=None):
        self.page = page
        self.action_count = 0
        page.goto(url)
        if login:
            self.log_in(*login)
        self.wait_until_idle()

    @property
    def sheet(self):
        """The root element of the visible tab."""
        return self.page.locator(".sheet:visible")

    def log_in(self, name, password):
        self.page.get_by_label("Name").fill(name)
        self.page.get_by_label("Password").fill(password)
        self.page.keyboard.press("Enter")

    def get_part(self, name):
        """Return the locator of the visible tab's element whose `data-part` is `name`."""
        return self.sheet.locator(f"[data-part={name}]")

    def get_button(self, name):
        return self.page.get_by_role("button", name=name)

    def get_tile(self, photo_id):
        return self.sheet.locator(f".board [data-id='{photo_id}']")

    def read_tiles(self):
        """Return each tile's `id` and `caption`, and the labels of its `chips` (alternative labels)."""
        return self.sheet.locator(".board figure").evaluate_all(READ_TILES_SCRIPT)

    def read_grid(self):
        """Return the suggested label, which is empty unless all tiles share one, and the photo ids."""
        return self.sheet.get_attribute("data-label"), [tile["id"] for tile in self.read_tiles()]

    def wait_until_idle(self):
        self.page.wait_for_selector(".sheet[aria-busy=false]:visible", timeout=120_000)

    def wait_until_saved(self):
        self.sheet.locator(".status[data-state=saved]").wait_for(timeout=60_000)

    def press_key(self, key):
        self.action_count += 1
        if key == "Enter":
            self.page.wait_for_timeout(ENTER_DEBOUNCE_MS)
        self.page.keyboard.press(key)
        self.wait_until_idle()

    def drag_over_tiles(self, photo_ids):
        """Drag from the first of `photo_ids` to the last, at the lower left corners, which have no button."""
        self.action_count += 1
        mouse = self.page.mouse
        for photo_id, button_action in ((photo_ids[0], mouse.down), (photo_ids[-1], mouse.up)):
            box = self.get_tile(photo_id).bounding_box()
            mouse.move(box["x"] + 12, box["y"] + box["height"] - 12)
            button_action()

    def click_tile(self, photo_id):
        self.drag_over_tiles([photo_id])

    def click_chip(self, photo_id, label):
        self.action_count += 1
        self.get_tile(photo_id).hover()
        self.get_tile(photo_id).locator(f"button[data-label='{label}']").click()

    def click_palette_label(self, label):
        self.action_count += 1
        self.sheet.locator(f".palette button[data-label='{label}']").click()

    def type_label(self, label):
        """Open the class search dialog, type `label` and accept the first match."""
        self.press_key("d")
        self.page.keyboard.type(label)
        self.action_count += len(label)
        self.press_key("Enter")

    def upload_files(self, contents_by_name):
        files = [
            {"name": name, "mimeType": "image/jpeg", "buffer": content}
            for name, content in contents_by_name.items()
        ]
        self.get_part("files").set_input_files(files)

    def open_tab(self, title):
        self.action_count += 1
        tab = self.page.get_by_role("tab", name=title)
        if not tab.count():
            self.page.locator(".overflow-menu > button").click()
            tab = self.page.locator(".overflow-dropdown").get_by_role("button", name=title)
        tab.click()
        self.page.wait_for_timeout(100)
        self.wait_until_idle()

    def correct_tiles(self, intended_labels, displayed_labels):
        """Give each tile its label in `intended_labels`, where that differs from `displayed_labels`."""

        def get_correction(tile):
            label = intended_labels[tile["id"]]
            return label if label != displayed_labels[tile["id"]] else None

        for label, run in groupby(self.read_tiles(), get_correction):
            tiles = list(run)
            if label and len(tiles) < 3 and all(label in tile["chips"] for tile in tiles):
                for tile in tiles:
                    self.click_chip(tile["id"], label)
            elif label:
                self.drag_over_tiles([tile["id"] for tile in tiles])
                self.click_palette_label(label)

    def label_page(self, true_labels, should_miss_error=lambda: False):
        """Label the Confirm page and return its tile count. `should_miss_error` leaves a wrong tile as is."""
        page_label, photo_ids = self.read_grid()
        if not photo_ids:
            return 0
        if self.sheet.get_attribute("data-method") == "sort":
            self._label_held_out_tiles(photo_ids, true_labels)
        else:
            labels = self.sheet.locator(".palette button").evaluate_all(
                "all => all.map(it => it.dataset.label)"
            )
            labels_by_caption = {label.replace("_", " "): label for label in labels}
            suggestions = {
                tile["id"]: page_label or labels_by_caption[tile["caption"]] for tile in self.read_tiles()
            }
            intended_labels = {
                photo_id: suggestion
                if true_labels[photo_id] != suggestion and should_miss_error()
                else true_labels[photo_id]
                for photo_id, suggestion in suggestions.items()
            }
            self.correct_tiles(intended_labels, self._apply_second_suggestions(intended_labels, suggestions))
        self.press_key("Enter")
        return len(photo_ids)

    def label_single_photo(self, true_labels):
        """Label the photo in Decide and return its id, which is empty if no photo remains."""
        if photo_id := self.sheet.get_attribute("data-id"):
            self.click_palette_label(true_labels[photo_id])
            self.wait_until_idle()
        return photo_id

    def label_all_photos(self, true_labels, should_miss_error=lambda: False):
        """Give every pending photo its label in `true_labels`, first in Confirm and then in Decide."""
        if self.page.locator("#decide .sheet").is_visible():
            self.open_tab("Confirm")
        while self.label_page(true_labels, should_miss_error):
            pass
        if self.get_button("Go to Decide").is_visible():
            self.open_tab("Decide")
            while self.label_single_photo(true_labels):
                pass

    def _apply_second_suggestions(self, intended_labels, first_suggestions):
        """Apply them to each run of wrong tiles where that saves actions. Return the displayed labels."""
        displayed_labels = dict(first_suggestions)
        for is_wrong, run in groupby(
            self.read_tiles(), lambda tile: intended_labels[tile["id"]] != first_suggestions[tile["id"]]
        ):
            suggestions = {tile["id"]: [*tile["chips"], first_suggestions[tile["id"]]][0] for tile in run}
            correct_count = sum(intended_labels[photo_id] == label for photo_id, label in suggestions.items())
            if is_wrong and correct_count > 2:
                self.drag_over_tiles(list(suggestions))
                self.press_key("2")
                displayed_labels |= suggestions
        return displayed_labels

    def _label_held_out_tiles(self, photo_ids, true_labels):
        """Select and label each class's runs of tiles. The class with most runs takes the remainder."""
        runs_by_label = defaultdict(list)
        for label, run in groupby(photo_ids, true_labels.get):
            runs_by_label[label].append(list(run))
        *selected_labels, remainder_label = sorted(runs_by_label, key=lambda label: len(runs_by_label[label]))
        for label in selected_labels:
            for run in runs_by_label[label]:
                self.drag_over_tiles(run)
            self.click_palette_label(label)
        self.click_palette_label(remainder_label)
