"""On the page, a function's details have its values."""
import skips
from harness import build, phprof
from test_html import browser, choose, shared_browser, show  # noqa: F401


@skips.needs_zydis
def test_a_value_has_its_figures_and_its_callers_and_stays_text(browser):  # noqa: F811
    phprof("run", "-q", "--slowest", 20, "--by", "look=text", "--", build("values.c"), "texts")
    show(browser)
    choose(browser, "look")
    shown = {row["Value"]: row["Calls"] for row in browser.table("by text")}
    assert (shown["second"], shown["(unreadable)"]) == ("2", "3")
    assert any("</script><b>" in value for value in shown) and not browser.all(".details b")
    browser.click("[aria-label='by text'] code", "second")
    assert [row["Calls"] for row in browser.table("callers of the value")] == ["1", "1"]
    assert any(text.endswith("with last")
               for text in browser.texts("[aria-label='Slowest calls'] summary"))
