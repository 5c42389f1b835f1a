"""The report of `enrich`."""

import pandas as pd

from wherefrom.core.errors import counted, listing
from wherefrom.core.samples import natural_order
from wherefrom.core.version import VERSION
from wherefrom.enrichment.timecourse import Timecourse
from wherefrom.plots.enrich import feature_map, set_over_time, term_dots
from wherefrom.report.charts import scatter_chart
from wherefrom.report.page import Facts, Link, Page, Table
from wherefrom.report.reasons import with_reasons

_PLOTTED = 30  # terms, values or lists in a figure
_ROWS_WITH_GENES = 10_000
_KEY = {
    "fold": "Genes found over genes expected; 1 is chance. A high fold from two or three hits is weak evidence.",
    "hits": "Genes that are in both the list and the set.",
    "q_under": "The false discovery rate for fewer genes than expected.",
}
_TESTS = {
    "hypergeometric": "the one-sided hypergeometric test",
    "ease": "the EASE score, a hypergeometric test with one hit removed",
    "minimum hypergeometric": "the minimum-hypergeometric test with its exact p-value (Eden et al. 2007)",
}


def enrich_page(table: pd.DataFrame, followed: Timecourse | None, summary: Facts) -> Page:
    page, lists = Page("What the gene lists have in common"), list(dict.fromkeys(table["list"]))
    is_column = table["collection"].isin(summary["columns"])
    if not is_column.all():
        sets = table[~is_column].sort_values(["called", "p"], ascending=[False, True], kind="stable")
        _enriched_sets(page, sets, lists)
        _all_sets(page, sets, lists, summary["fdr"])
    if is_column.any():
        _features(page, table[is_column], lists, summary["fdr"])
    if followed:
        _over_time(page, followed)
    if not summary["has_background"]:
        page.cautions.append(
            "No background was given. Compared with all annotated genes, any list from one tissue looks rich in that "
            "tissue's functions. Give --background with the genes that were tested."
        )
    _methods(page, summary, table)
    return page


def _shown(table: pd.DataFrame, lists: list[str], *more: str) -> pd.DataFrame:
    return table[["name", *["list"] * (len(lists) > 1), "q", "fold", "hits", *more]]


def _plotted_lists(strongest_first: pd.DataFrame, lists: list[str]) -> tuple[list[str], str]:
    """As many lists as a figure can label, in their own order, and what its caption must say of that."""
    if len(lists) <= _PLOTTED:
        return lists, ""
    kept = set(strongest_first["list"].unique()[:_PLOTTED])
    return [name for name in lists if name in kept], f" The strongest {len(kept)} of {len(lists):,} lists are shown."


def _enriched_sets(page: Page, table: pd.DataFrame, lists: list[str]) -> None:
    page.section("Enriched sets")
    called = table[table["called"]].sort_index()
    if called.empty:
        page.add("No set is enriched. Those that came nearest lead the table below, and are not findings.")
        return
    keys = ["list", "collection", "group"]
    leaders = called[called["group"] == called["term"]]
    others = called[called["group"] != called["term"]].groupby(keys)["name"].agg("; ".join)
    folded = leaders.join(others.rename("also"), on=keys).fillna({"also": ""})
    columns, of_lists = _plotted_lists(table, lists)
    # Every list gets its best terms in before any list gets its next best.
    turn = leaders[leaders["list"].isin(columns)].groupby("list").cumcount().sort_values(kind="stable")
    plotted = leaders.loc[turn.index].drop_duplicates(["collection", "term"]).head(_PLOTTED).sort_index()
    caption = f"The leading sets, at most {_PLOTTED}."
    if len(lists) > 1:
        caption += " A coloured dot is enriched in that list; a grey one was tested and is not."
    page.add(
        f"Sets that rest on much the same genes are folded under the strongest of them, which leaves "
        f"{len(leaders):,} of {counted(len(called), 'finding')}. Click a set's name for all that are folded under it."
    )
    page.plot("terms", caption + of_lists, term_dots, table, plotted, columns, table="sets")
    shown = _shown(folded, lists, "genes", "also")
    link = Link("sets", "folded under", within=["list"] * (len(lists) > 1))
    page.add(Table(shown, "enrichment.tsv", name="leading", links=[link], gene_lists=["genes"], key=_KEY))


def _all_sets(page: Page, table: pd.DataFrame, lists: list[str], fdr: float) -> None:
    called = table["called"]
    names = table[called].drop_duplicates(["collection", "term"]).set_index(["collection", "term"])["name"]
    reasons = {"no gene of the list": table["hits"] == 0, f"q above {fdr:g}": ~(table["q"] <= fdr)}
    with_genes = max(called.sum(), _ROWS_WITH_GENES)
    shown = _shown(table, lists, "set_size", "list_size", "called").assign(genes=table["genes"].head(with_genes))
    shown = with_reasons(shown, reasons, "not among annotated genes alone")
    shown["folded under"] = table[called].join(names.rename("leader"), on=["collection", "group"])["leader"]
    shown["term"] = table["term"]
    text = "Every test, findings first. Search for a gene to see the sets that hold it."
    if with_genes < len(table):
        text += f" Genes are listed here for the first {with_genes:,} rows, and in enrichment.tsv for all."
    page.section("All sets", text, Table(shown, "enrichment.tsv", name="sets", gene_lists=["genes"], key=_KEY))


def _features(page: Page, table: pd.DataFrame, lists: list[str], fdr: float) -> None:
    page.section("Gene features")
    strongest = table.loc[table.filter(["p", "p_under"]).min(axis=1).sort_values(kind="stable").index]
    for number, column in enumerate(table["collection"].unique(), 1):
        rows = strongest[strongest["collection"] == column]
        # After the findings come the largest values, so that scaffolds do not crowd out chromosomes.
        found = rows.loc[(rows.filter(["q", "q_under"]) <= fdr).any(axis=1), "term"]
        terms = pd.concat([found, rows.sort_values("set_size", ascending=False, kind="stable")["term"]]).unique()
        plotted, of_lists = _plotted_lists(rows, lists)
        rows = rows[rows["list"].isin(plotted)].set_index("term")
        rows = rows.loc[natural_order(rows.index.intersection(terms[:_PLOTTED]))].reset_index()
        caption = (
            f"Each list by {column}. A triangle pointing up marks more genes than expected, and one pointing down "
            f"fewer, at a false discovery rate of {fdr:g}. Colour alone is no finding, and a large excess of one value "
            "leaves a list short of the others."
        )
        page.plot(f"features_{number}", caption + of_lists, feature_map, rows, plotted, fdr)
    shown = _shown(strongest, lists, *table.filter(["expected", "q_under"]), "set_size", "list_size", "genes")
    page.add(Table(shown, "enrichment.tsv", name="features", gene_lists=["genes"], key=_KEY))


def _over_time(page: Page, course: Timecourse) -> None:
    by_time = course.by_time()
    widest = by_time.loc[by_time["difference"].abs().idxmax()]
    page.section(
        f"Over time: {course.name}",
        f"The median gene of {course.name} differs most from the other genes at {course.means.columns.name} "
        f"{widest['time']}, by {widest['difference']:+.2f} on the log2 scale.",
    )
    caption = (
        "(a) Each gene's change from its mean at the first time: quartiles, and whiskers to 1.5 times their range. "
        "(b) The set's genes, grouped by the shape of their course."
    )
    page.plot("timecourse", caption, set_over_time, course)
    genes, times = course.by_gene(), list(map(str, course.means.columns))
    chart = scatter_chart(
        genes.iloc[:, 1:].to_numpy(),
        samples=times,
        x={str(course.means.columns.name): range(len(times))},
        x_ticks=times,
        y_label="Mean log2 expression",
        join_means=True,
    )
    text = "The set's genes, as mean log2 expression. Choose one to see its course."
    page.add(Table(by_time, "timecourse.tsv"), text, Table(genes, "timecourse_genes.tsv", chart))


def _methods(page: Page, summary: Facts, table: pd.DataFrame) -> None:
    universes = listing(f"{size:,} genes for {name}" for name, size in summary["universe"].items())
    sets, test = counted(summary["terms"], "gene set"), _TESTS[summary["method"]]
    drawn_from = "the genes tested" if summary["has_background"] else "the annotation"
    page.describe(f"Enrichment of {sets} was tested with wherefrom {VERSION}, by {test}.")
    page.describe(f"The universe held {universes}, drawn from {drawn_from}.")
    if summary["top"]:
        page.describe(f"Only cut-offs within the first {summary['top']:,} genes were considered.")
    if summary["go_release"] is not None:
        release = summary["go_release"] or "unstated"
        page.describe(f"GO annotations (release {release}) were propagated over is_a and part_of.")
    both_tails = bool(summary["columns"]) and "q_under" in table
    if summary["lists"] == len(summary["universe"]) == 1 and not both_tails:
        adjusted = "by the method of Benjamini and Hochberg"
    else:
        families = "list, collection and tail" if both_tails else "list and collection"
        adjusted = f"within each {families}, and for the number of those (Benjamini and Bogomolov 2014)"
    page.describe(f"P-values were adjusted {adjusted}, and sets with q ≤ {summary['fdr']:g} were called.")
    page.describe("A call also had to hold when only annotated genes were compared.", when="q_annotated" in table)
