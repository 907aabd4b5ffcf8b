"""The Samples tab: the sheet, each sample's cells, and which samples take part."""

from gtwidgets.widgets.tabs.tab import Page, Panels


class SamplesPage(Page):
    def panels(self) -> Panels:
        products = self.session.settled
        cells, sheet = products.study.n_cells, products.original.sheet_text
        texts = sheet.where(sheet.notna(), "").to_numpy().tolist()
        rows = [
            {"texts": row, "events": tube.source.n_events, "cells": int(cells.get(tube.name, -1))}
            for row, tube in zip(texts, products.original.tubes, strict=True)
        ]
        least = products.analysis.settings.min_events
        yield "samples_panel", {"columns": list(map(str, sheet.columns)), "rows": rows, "least": least}

    def do_include(self, sample: str, included: bool) -> None:
        others = tuple(name for name in self.session.analysis.left_out if name != sample)
        self.session.change(left_out=others if included else (*others, sample))
