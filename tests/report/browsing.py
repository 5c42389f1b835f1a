"""What every report must do in a browser. Only opening and sorting need a wait: filters answer at once."""


def open_report(page, path):
    page.goto(path.as_uri())
    page.locator("body:not([aria-busy])").wait_for()


def column(table, number):
    return table.locator(f"tr[data-row] td:nth-child({number})").all_text_contents()


def search(table, text):
    table.get_by_role("searchbox").fill(text)


def use_report(page, folder):
    """Open a report, then sort and search each of its tables, and follow a link of each."""
    open_report(page, folder / "report.html")
    assert page.locator(".answer").text_content()
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    tables = page.locator(".table").all()
    assert tables
    for table in tables:
        before = column(table, 1)
        table.locator("th .dt-column-order").first.press("Enter")
        table.locator("th[aria-sort]").wait_for()
        assert len(column(table, 1)) == len(before) > 0
        if table.get_by_role("searchbox").count():
            search(table, before[-1])
            assert before[-1] in column(table, 1)
        if table.locator(".chart svg").count():
            assert column(table, 1)[0] in table.locator(".chart svg").get_attribute("aria-label")
    for link in page.locator("figure .area:first-of-type, tr:first-child .link[title]").all():
        if link.count():
            link.press("Enter")
            assert "filtered from" in page.locator(".table:focus .rows").text_content()
    assert page.evaluate("window.hacked") is None
