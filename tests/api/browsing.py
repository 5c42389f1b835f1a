"""What every report must do in a browser."""


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


def use_report(page, folder):
    """Open a report, then sort and search each of its tables."""
    page.goto((folder / "report.html").as_uri())
    assert page.locator(".answer").text_content()
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    tables = page.locator(".table").all()
    assert tables
    for table in tables:
        before = column(table, 1)
        table.locator("th").first.press("Enter")
        assert len(column(table, 1)) == len(before) > 0
        if table.locator("input").count():
            table.locator("input").fill(before[-1])
            assert before[-1] in table.locator("tbody tr").first.locator("td").all_text_contents()
        if table.locator(".choosable").count():
            assert table.locator("svg").get_attribute("aria-label") == column(table, 1)[0]
    assert page.evaluate("window.hacked") is None
