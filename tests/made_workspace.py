"""Small FlowJo workspaces and their FCS files, written by hand."""

from xml.sax.saxutils import quoteattr

import flowio
import numpy as np

from gtwidgets.interchange.xml import NAMESPACES

XMLNS = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
CHANNELS = ["FSC-A", "A", "B/2", "Time"]
SPILL = np.array([[1, 0.25], [0.1, 1]])


def write_fcs(path, seed=0, events=1000, channels=CHANNELS, labels=None, **keywords):
    """Write values from 0 to 1000, and return them as (events, channels)."""
    values = np.random.default_rng(seed).uniform(0, 1000, (events, len(channels))).astype(np.float32)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        flowio.create_fcs(file, values.ravel(), channels, labels, metadata_dict=keywords)
    return values


def dimension(name, bounds=""):
    return f'<gating:dimension {bounds}><data-type:fcs-dimension data-type:name="{name}"/></gating:dimension>'


def above(channel, cut, inside=1):
    side = dimension(channel, f'gating:min="{cut}"')
    return f'<Gate><gating:RectangleGate eventsInside="{inside}">{side}</gating:RectangleGate></Gate>'


def node(name, gate, *children, count=-1, tag="Population"):
    below = f"<Subpopulations>{''.join(children)}</Subpopulations>"
    return f'<{tag} name={quoteattr(name)} count="{count}">{gate}{below}</{tag}>'


def boolean(kind, name, paths, *children):
    tubes = "".join(f"<Dependent name={quoteattr(path)}/>" for path in paths)
    return node(name, f"<Dependents>{tubes}</Dependents>", *children, tag=f"{kind}Node")


def matrix(rows=SPILL, dyes=("A", "B_2"), detectors=("A", "B_2"), settings='prefix="Comp-" suffix=""'):
    lines = [
        f'<transforms:spillover data-type:parameter="{dye}">'
        + "".join(
            f'<transforms:coefficient data-type:parameter="{name}" transforms:value="{value}"/>'
            for name, value in zip(detectors, row, strict=True)
        )
        + "</transforms:spillover>"
        for dye, row in zip(dyes, rows, strict=True)
    ]
    return f'<transforms:spilloverMatrix name="M" {settings}>{"".join(lines)}</transforms:spilloverMatrix>'


def sample(uri, *nodes, name="", spill="", events=1000, keywords=None):
    axes = "".join(
        f'<transforms:linear transforms:minRange="-1024" transforms:maxRange="{top}" gain="{gain}">'
        f'<data-type:parameter data-type:name="{channel}"/></transforms:linear>'
        for channel, top, gain in [
            *((name, 1024, 1) for name in ("FSC-A", "A", "B_2")),
            *((name, 2048, 1) for name in ("Comp-A", "Comp-B_2")),
            ("Time", 1024, 0.01),
        ]
    )
    words = {"$TOT": events, **{f"$P{n}N": c for n, c in enumerate(CHANNELS, 1)}, **(keywords or {})}
    entries = "".join(f"<Keyword name={quoteattr(k)} value={quoteattr(str(v))}/>" for k, v in words.items())
    return (
        f'<Sample><DataSet uri={quoteattr(uri)} sampleID="@"/>{spill}'
        f"<Transformations>{axes}</Transformations>"
        f"<Keywords>{entries}</Keywords>{node(name, '', *nodes, tag='SampleNode')}</Sample>"
    )


def write_workspace(path, *samples, groups=None):
    """``groups`` maps names to samples, counted from 1."""
    numbered = "".join(text.replace('sampleID="@"', f'sampleID="{n}"') for n, text in enumerate(samples, 1))
    listed = "".join(
        f'<GroupNode><Group name="{name}" role="ws.group.dlog.{name.lower()}"><SampleRefs>'
        + "".join(f'<SampleRef sampleID="{n}"/>' for n in ids)
        + "</SampleRefs></Group></GroupNode>"
        for name, ids in {"All Samples": range(1, len(samples) + 1), **(groups or {})}.items()
    )
    body = f"<Groups>{listed}</Groups><SampleList>{numbered}</SampleList>"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<Workspace version="20.0" {XMLNS}>{body}</Workspace>', encoding="utf-8")
    return path
