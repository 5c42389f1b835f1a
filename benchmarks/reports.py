"""Reports of 60,000 simulated genes: size, time to write, time until usable in Chromium, and time to filter."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import parser, time_call

import wherefrom
from wherefrom.report.render import render_page
from wherefrom.simulate.testis import simulate_testis

GENES = 60_000
# Milliseconds from the start of navigation until every table works.
USABLE = """new MutationObserver(() => { window.usable = performance.now(); })
    .observe(document, { subtree: true, attributeFilter: ["aria-busy"] });"""
# The slowest of the first use of each kind of control on the first table with a chart, up to the next frame.
SLOWEST = """async () => {
  const table = document.querySelector(".table:has(.chart)"), times = [];
  const timed = async (action) => {
    const start = performance.now();
    action();
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - start);
  };
  const enter = (control, value) => timed(() => {
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  });
  table.scrollIntoView();
  await new Promise((done) => setTimeout(done, 300));
  const menu = table.querySelector(".filters select"), search = table.querySelector("[type=search]");
  const steps = [[search, "1"], [search, "Sym5999"], [search, ""], [table.querySelector("[type=number]"), 0]];
  for (const [control, value] of [...steps, [menu, menu.options[1].value]]) await enter(control, value);
  const filter = Math.max(...times);
  await enter(menu, "");
  await enter(steps[3][0], "");
  await timed(() => table.querySelector("th.number").click());
  return [filter, times.at(-1)];
}"""


def named(values, random):
    ids = [f"ENSG{number:011}" for number in random.choice(300_000, len(values), replace=False)]
    symbols = [f"Sym{number}" for number in random.permutation(len(values))]
    return values.set_axis(pd.Index(ids, name="gene")).assign(symbol=symbols)


def compared(groups, replicates):
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(groups), replicates)
    effects = random.normal(size=(GENES, groups)) * (random.random((GENES, 1)) < 0.1)
    values = random.normal(8, 2, (GENES, 1)) + effects[:, group] + random.normal(0, 0.3, (GENES, len(group)))
    sheet = pd.DataFrame({"sample": [f"s{n}" for n in range(len(group))], "group": [f"g{n}" for n in group]})
    contrasts = [("group", f"g{number}", "g0") for number in range(1, groups)]
    expression = named(pd.DataFrame(values, columns=sheet["sample"]), random)
    return wherefrom.compare(expression, sheet, contrast=contrasts, scale="log2")


def assigned():
    study = simulate_testis(genes=GENES)
    return wherefrom.assign(named(study.counts, np.random.default_rng(0)), study.cells, samples=study.samples)


def in_browser(browser, path):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.add_init_script(USABLE)
        page.goto(path.as_uri())
        page.locator("body:not([aria-busy])").wait_for()
        return page.evaluate("window.usable") / 1000, *page.evaluate(SLOWEST)


if __name__ == "__main__":
    large = parser(__doc__).parse_args().large
    if not (chromium := shutil.which("chromium")):
        print("Skipped: chromium is not on the PATH.")
        sys.exit()
    from playwright.sync_api import sync_playwright

    jobs = {
        "compare, 1 contrast, 12 samples": partial(compared, 2, 6),
        "compare, 3 contrasts, 48 samples": partial(compared, 4, 12),
        "assign, 30 samples": assigned,
    } | ({"compare, 11 contrasts, 240 samples": partial(compared, 12, 20)} if large else {})
    print("| Report of 60,000 genes | MB | Write, s | Usable, s | Slowest filter, ms | Sort, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as scratch:
        browser, path = driver.chromium.launch(executable_path=chromium), Path(scratch) / "report.html"
        for job, analyse in jobs.items():
            result = analyse()
            write = time_call(
                lambda r=result: path.write_text(render_page(r.page(), r.answer, r.run), "utf-8"), repeats=2
            )
            usable, filtering, sorting = np.median([in_browser(browser, path) for _ in range(3)], axis=0)
            cells = f"{path.stat().st_size / 1e6:.1f} | {write.seconds:.2f} | {usable:.2f} | {filtering:.0f}"
            print(f"| {job} | {cells} | {sorting:.0f} |", flush=True)
