"""Read a figure back, as it is drawn and as data."""

import pandas as pd
from lxml import etree


def drawn(figure):
    return etree.fromstring(figure._repr_mimebundle_()["image/svg+xml"].encode())


def texts(figure):
    return ["".join(text.itertext()) for text in drawn(figure).iter("{*}text")]


def words(figure):
    return " ".join(" ".join(texts(figure)).split())


def rows(figure, column):
    """The rows of all of a figure's tables that have some column."""
    tables = figure.to_dict(validate=False)["datasets"].values()
    return pd.DataFrame([row for table in tables for row in table if column in row])
