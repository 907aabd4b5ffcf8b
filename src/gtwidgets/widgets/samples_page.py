"""The Samples tab: the sheet, each sample's cells, and which samples take part."""

from gtwidgets.widgets.page import Page, Panels


class SamplesPage(Page):
    def panels(self) -> Panels:
        outcome = self.session.settled
        cells, sheet = outcome.study.samples["cells"], outcome.original.sheet
        texts = sheet.astype(object).fillna("").astype(str).to_numpy().tolist()
        rows = [
            {"texts": row, "events": member.source.n_events, "cells": int(cells.get(member.name, -1))}
            for row, member in zip(texts, outcome.original.members, strict=True)
        ]
        least = outcome.analysis.settings.min_events
        yield "samples_panel", {"columns": list(map(str, sheet.columns)), "rows": rows, "least": least}

    def do_include(self, sample: str, included: bool) -> None:
        others = tuple(name for name in self.session.analysis.left_out if name != sample)
        self.session.change(left_out=others if included else (*others, sample))
