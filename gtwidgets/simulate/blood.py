"""What the simulated cohort is made of: a staining panel, and the populations of stimulated blood cells."""

from dataclasses import dataclass

import numpy as np

from gtwidgets.gates import Spillover


@dataclass(frozen=True, slots=True)
class Stain:
    marker: str
    detector: str
    laser: int  # nm
    emission: int  # nm
    brightness: float  # of a typical positive cell
    threshold: float
    smear: float = 0.36  # the spread of the dimmer positive cells, in natural logs


STAINS = (
    Stain("CD3", "BUV395-A", 355, 395, 9_000, 1000),
    Stain("CD4", "BUV737-A", 355, 737, 11_000, 1500),
    Stain("CCR7", "BV421-A", 405, 421, 4_000, 500, smear=1.1),
    Stain("Viability", "BV510-A", 405, 510, 25_000, 3000),
    Stain("HLA-DR", "BV605-A", 405, 605, 12_000, 900, smear=1.0),
    Stain("CD154", "BV650-A", 405, 650, 6_000, 1000, smear=1.3),
    Stain("CD14", "BV711-A", 405, 711, 16_000, 2500),
    Stain("CD19", "BV786-A", 405, 786, 9_000, 1500),
    Stain("CD45RA", "FITC-A", 488, 520, 10_000, 600, smear=1.3),
    Stain("CD38", "PerCP-Cy5-5-A", 488, 695, 7_000, 600, smear=1.2),
    Stain("CD25", "PE-A", 561, 578, 14_000, 600, smear=0.5),
    Stain("IL2", "PE-CF594-A", 561, 612, 7_000, 1000, smear=1.3),
    Stain("CD56", "PE-Cy7-A", 561, 780, 8_000, 1200),
    Stain("IFNg", "APC-A", 640, 660, 15_000, 1000, smear=1.0),
    Stain("TNFa", "Alexa Fluor 700-A", 640, 720, 12_000, 1000, smear=1.0),
    Stain("CD8", "APC-Cy7-A", 640, 780, 18_000, 2000),
)
MARKERS = [stain.marker for stain in STAINS]
# Each comes on when a cell's response passes its onset, so strong responders make all four.
CYTOKINE_ONSETS = {"CD154": 0.7, "TNFa": 0.9, "IFNg": 1.2, "IL2": 1.5}


@dataclass(frozen=True, slots=True)
class CellType:
    """``markers`` lists what is expressed: "CD38:0.4" on 40 % of the cells, "CD25*0.1" at a tenth."""

    percent: float
    markers: str
    fold: float = 1.0  # in the case group
    response: float = -9.0  # the mean, on the scale of the onsets
    scatter: tuple[float, float] = (70_000, 22_000)


POPULATIONS = {
    "naive CD4 T": CellType(17, "CD3 CD4 CCR7 CD45RA CD38*0.6:0.5", response=-1.5),
    "memory CD4 T": CellType(19, "CD3 CD4 CCR7:0.6 CD25*0.13:0.1 CD38:0.1 HLA-DR:0.04", response=0.3),
    "regulatory T": CellType(3.5, "CD3 CD4 CD25 CCR7:0.3 CD45RA:0.15", fold=0.3),
    "naive CD8 T": CellType(10, "CD3 CD8 CCR7 CD45RA CD38*0.6:0.4", response=-1.5),
    "memory CD8 T": CellType(12, "CD3 CD8 CCR7:0.2 CD45RA:0.35 CD38:0.1 HLA-DR:0.08", response=0.2),
    "activated CD8 T": CellType(1, "CD3 CD8 CD38*1.5 HLA-DR CD45RA:0.2", fold=4, response=0.2),
    "B": CellType(11, "CD19 HLA-DR*1.5 CD45RA*1.4 CCR7:0.8 CD38:0.6"),
    "NK": CellType(10, "CD56 CD45RA:0.9 CD38:0.8 CD8*0.4:0.2", scatter=(76_000, 28_000)),
    "activated NK": CellType(0.06, "CD56*1.5 CD25*0.5 CD45RA:0.5 CD38", fold=8, scatter=(80_000, 30_000)),
    "monocyte": CellType(16, "CD14 HLA-DR*1.3 CD38:0.9", scatter=(112_000, 70_000)),
}


def expression(population: CellType) -> np.ndarray:
    """Two rows over the markers: the share of cells that express each, and how brightly."""
    table = np.zeros((2, len(STAINS)))
    for entry in population.markers.split():
        stained, _, share = entry.partition(":")
        marker, _, level = stained.partition("*")
        table[:, MARKERS.index(marker)] = float(share or 1), float(level or 1)
    return table


def spillover() -> Spillover:
    """Emission has a long red tail, and a dye is excited weakly by the other lasers."""
    laser, peak = np.array([(stain.laser, stain.emission) for stain in STAINS]).T
    redder = peak - peak[:, None]
    overlap = np.exp(-np.abs(redder) / np.where(redder > 0, 36, 18))
    matrix = overlap * np.where(laser == laser[:, None], 1, 0.12)
    detectors = tuple(stain.detector for stain in STAINS)
    return Spillover(detectors, detectors, tuple(map(tuple, matrix.round(3).tolist())))
