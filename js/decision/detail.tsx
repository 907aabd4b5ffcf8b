/** Under the tree: a split's histogram and quadrant plots, or the selected leaves in each sample. */
import type { Scale } from "../axis";
import type { Palette } from "../colour";
import { Pane, Select } from "../controls";
import { Density, PLOT_MARGIN } from "../density";
import { Histogram, row } from "../histogram";
import { useSize } from "../hooks";
import { bytes, useLink, usePanel, useTrait } from "../link";
import { Picture } from "./picture";
import type { Search } from "./types";

interface Split {
  gate: string;
  marker: string;
  scale: Scale;
  curves: DataView;
  colours: string[];
  /** Of the split and of the threshold. */
  places: [number, number | null];
  texts: string[];
  markers: [name: string, label: string][];
  names: string[];
  labels: string[];
  scales: Scale[];
  lines: number[];
  plots: { title: string; cells: string; shades: DataView; percents: string[] }[];
}
const LARGEST = 140;

export function Detail({ label }: Search) {
  const { ask } = useLink();
  const panel = usePanel<Split | { picture: string }>("detail");
  if (!panel) return <p class="gt-detail-pane gt-empty">This tree has no split.</p>;
  if ("picture" in panel) {
    return (
      <Pane class="gt-detail-pane" picture="leaves" title="The selected leaves in each sample">
        <div class="gt-scroll gt-pictures">
          <Picture svg={panel.picture} label="The selected leaves in each sample" />
        </div>
      </Pane>
    );
  }
  const [x, y] = panel.names;
  return (
    <Pane
      class="gt-detail-pane"
      picture="split"
      title={<>{panel.marker} split at {panel.texts[0]} <span>· {panel.gate}</span></>}
      tools={
        <>
          <label>Plot <Select label="Y axis" value={y} options={panel.markers} onChange={(y) => ask("plot", { x, y })} /></label>
          <label>against <Select label="X axis" value={x} options={panel.markers} onChange={(x) => ask("plot", { x, y })} /></label>
        </>
      }
    >
      <Plots {...panel} target={label} />
    </Pane>
  );
}

function Plots({ target, curves, colours, places, texts, lines, labels, scales, ...split }: Split & { target: string }) {
  const palette = useTrait<Palette>("palette");
  const [frame, width] = useSize();
  const { left, right, top } = PLOT_MARGIN;
  const columns = width < 760 ? 2 : 4;
  const size = Math.max(70, Math.floor(Math.min(LARGEST, (width - 20) / columns - left - right)));
  // Each label points away from the other line, unless it would leave the plot.
  const leftward = (index: number) => {
    const [place, other] = [places[index]!, places[1 - index] ?? 0.5];
    return place > 0.7 || (place > 0.3 && place < other);
  };
  const own = (side: number) => ({ heights: row(bytes(curves), side), colour: `color-mix(in srgb, ${colours[side]} var(--gt-strength), white)` });
  return (
    <div class="gt-split" ref={frame}>
      <figure class="gt-sides">
        <figcaption>
          <span style={{ color: own(0).colour }}>Open: {target}−</span>
          <span style={{ color: own(1).colour }}>Filled: {target}+</span>
        </figcaption>
        <Histogram curves={[own(0), own(1)]} scale={split.scale} width={Math.max(size + left, Math.min(300, width - 24 - (columns - 1) * (size + left + right)))} height={top + size + 17}>
          {(length, height) =>
            places.map((place, index) => place !== null && (
              <g transform={`translate(${place * length},0)`}>
                <path class={index ? "gt-threshold" : "gt-outline"} d={`M0,0v${-height + 12 * index}`} />
                <text class="gt-tag" x={leftward(index) ? -4 : 4} y={9 - height + 12 * index} text-anchor={leftward(index) ? "end" : "start"}>
                  {index ? "threshold" : "split"} {texts[index]}
                </text>
              </g>
            ))
          }
        </Histogram>
        <p>{split.marker}</p>
      </figure>
      {split.plots.map((plot) => (
        <figure>
          <figcaption>
            <b>{plot.title}</b> <small>{plot.cells}</small>
          </figcaption>
          <Density shades={bytes(plot.shades)} colours={palette.density} {...{ scales, labels, size }}>
            {lines.length > 0 && (
              <>
                <path class="gt-threshold" d={`M${lines[0] * size},0v${-size}M0,${-lines[1] * size}h${size}`} />
                {plot.percents.map((value, corner) => (
                  <text class="gt-tag gt-corner" x={corner % 2 ? size - 3 : 3} y={corner < 2 ? -4 : 11 - size} text-anchor={corner % 2 ? "end" : "start"}>
                    {value}
                  </text>
                ))}
              </>
            )}
          </Density>
        </figure>
      ))}
    </div>
  );
}
