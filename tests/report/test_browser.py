"""The page in headless Chromium, opened from a file."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import ensemblage as en
from tests.pages import number, ward_study

pytestmark = [
    pytest.mark.integration,
    pytest.mark.filterwarnings("ignore::ensemblage.core.checks.EnsemblageWarning"),
]

SCRIPT = "<script>window.ran = 1</script>"
IMAGE = '"><img src=absent.png onerror="window.ran = 1">'
LONG = "a_name_without_spaces_" * 5 + "$x^$体重\x01"
PAGES = ["stack", "rules", "classes"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (X, y) = tmp_path_factory.mktemp("pages"), ward_study(600)
    X = X.replace({"ward": {"icu": SCRIPT, "day": "</table><b>"}})
    X = X.rename(columns={"ward": IMAGE, "age": LONG})
    events = pd.Series(np.where(y > 5, SCRIPT, "=1+1"), name="</title>" + SCRIPT)
    grades = pd.cut(y, 3, labels=[SCRIPT, IMAGE, LONG]).astype(str)
    trees = en.Learner("cart", grid={"min_samples_split": list(range(2, 40))})
    library = {SCRIPT: "glm", "cart": trees, IMAGE: LogisticRegression(solver=SCRIPT)}
    rules = {"selection": "lasso", "alpha": 0.001, "length_penalty": 0, "random_state": 0}
    cases = {
        "stack": (en.SuperLearnerClassifier(library, random_state=0), events),
        "rules": (en.RuleFitRegressor(max_terms=200, **rules), y),
        "classes": (en.RuleFitClassifier(max_terms=8, max_rules=100, random_state=0), grades),
    }
    for name, (model, outcome) in cases.items():
        result = en.evaluate(model, X, outcome, cv=3, keep_models=True)
        en.write_report(result, folder / f"{name}.html", X, outcome, notes=[SCRIPT, IMAGE, LONG])
    return folder


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, folder):
    def visit(name, width=1200, **options):
        tab = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        tab.messages, tab.addresses = [], []
        tab.on("console", lambda message: tab.messages.append(message.text))
        tab.on("pageerror", lambda error: tab.messages.append(str(error)))
        tab.on("request", lambda request: tab.addresses.append(request.url))
        tab.goto((folder / f"{name}.html").as_uri())
        return tab

    yield visit
    for context in browser.contexts:
        context.close()


def column(tab, table, heading):
    position = tab.locator(f"#{table} thead th").all_text_contents().index(heading) + 1
    return tab.locator(f"#{table} tbody tr > :nth-child({position})").all_text_contents()


def sort(tab, table, heading):
    tab.locator(f"#{table} button", has_text=heading).click()
    return column(tab, table, heading)


@pytest.mark.parametrize("name", PAGES)
def test_it_asks_for_nothing_runs_no_users_text_and_logs_no_error(visit, name):
    tab = visit(name)
    assert tab.messages == [] and tab.addresses == [tab.url]
    assert tab.evaluate("[window.ran, document.scripts.length]") == [None, 1]
    assert tab.locator("#data li").all_text_contents() == [SCRIPT, IMAGE, LONG]
    assert IMAGE in column(tab, "columns", "Column")
    widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == tab.locator("figure").count() > 2 and all(widths)


def test_the_policy_stops_a_script_and_a_file_that_the_page_did_not_bring(visit, folder):
    (folder / "beside.js").write_text("window.ran = 1")
    page = (folder / "rules.html").read_text(encoding="utf-8")
    added = f'{SCRIPT}<script src="beside.js"></script></body>'
    (folder / "altered.html").write_text(page.replace("</body>", added), encoding="utf-8")
    tab = visit("altered")
    assert tab.evaluate("window.ran") is None
    assert sum("Content Security Policy" in message for message in tab.messages) == 2


@pytest.mark.parametrize("width", [1200, 360])
def test_rules_sort_by_number_both_ways_and_stay_whole(visit, width):
    tab = visit("rules", width)
    before = tab.locator("#terms tbody tr").all_text_contents()
    assert len(before) > 150
    for heading in ("Coefficient", "Rows", "Observed"):
        falling, rising = (np.array([*map(number, sort(tab, "terms", heading))]) for _ in range(2))
        assert np.array_equal(-falling, np.sort(-falling), equal_nan=True)  # blanks stay last
        assert np.array_equal(rising, np.sort(falling), equal_nan=True)
    assert tab.locator("#terms [aria-sort=ascending]").all_text_contents() == ["Observed"]
    assert sorted(tab.locator("#terms tbody tr").all_text_contents()) == sorted(before)


def test_names_sort_naturally_from_the_keyboard_and_a_failure_stays_last(visit):
    tab = visit("stack")
    tab.locator("#comparison button", has_text="Model").press("Enter")
    trees = [name for name in column(tab, "comparison", "Model") if name.startswith("cart")]
    assert trees == [f"cart(min_samples_split={size})" for size in range(2, 40)]
    assert [sort(tab, "comparison", "Loss")[-1] for _ in range(2)] == ["–", "–"]


@pytest.mark.parametrize("name", PAGES)
def test_the_page_never_scrolls_sideways(visit, name):
    tab, overflow = visit(name), "document.documentElement.scrollWidth - innerWidth"
    for width in (320, 390, 768, 900, 1400):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(overflow) <= 0, width
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 688, "height": 800})  # A4 between the margins
    assert tab.evaluate(overflow) <= 0 and not tab.locator("nav").is_visible()
    assert tab.pdf().startswith(b"%PDF")


def test_without_scripts_the_tables_are_still_there(visit):
    assert visit("stack", java_script_enabled=False).locator("#comparison tbody tr").count() == 42
