/** The selected gate: every sample's percentage, by group. */
import { scaleLinear } from "d3-scale";
import { groupColour } from "../colour";
import { Pane, Term } from "../controls";
import { counted, fixed, pValue, percent } from "../format";
import { useSize } from "../hooks";
import { usePanel } from "../link";
import { shortened } from "../text";
import { ALPHA, HELP } from "./help";
import { type Facts, useSetup, useShown } from "./types";

interface Selected extends Facts {
  names: string[];
  in_case: boolean[];
  counts: number[];
  percents: number[];
  pairs: string[];
}
const [AXIS, TOP, BOTTOM] = [40, 8, 32];

export function Selection() {
  const shown = useShown();
  const panel = usePanel<Selected>("selection");
  const title = panel ? shown(panel.gate) : "Samples";
  return (
    <Pane class="gt-selection" title={<b title={title}>{title}</b>}>
      {panel ? (
        <>
          <Dots {...panel} />
          <footer>
            <span>
              <Term tip={HELP.enrichment}>E</Term> {fixed(panel.enrichment)}
            </span>
            <span>
              <Term tip={HELP.entropy}>H</Term> {fixed(panel.entropy)}
            </span>
            <span class={panel.p !== null && panel.p < ALPHA ? "gt-significant" : ""}>
              <Term tip={HELP.p}>adj. p</Term> {pValue(panel.p)}
            </span>
          </footer>
        </>
      ) : (
        <p class="gt-empty">Select a node to see its percentage in each sample.</p>
      )}
    </Pane>
  );
}

function Dots({ names, in_case, counts, percents, pairs, percent: means }: Selected) {
  const { sides } = useSetup();
  const [frame, width, height] = useSize();
  const y = scaleLinear([0, Math.max(...percents) || 1], [height - BOTTOM, TOP]).nice(4);
  const lane = Math.max(0, width - AXIS - 6) / 2;
  const centre = (side: number) => AXIS + lane * (side + 0.5);
  const seen = [0, 0];
  const dots = percents.map((value, index) => {
    const side = +!in_case[index];
    // The golden ratio spreads any number of samples evenly, and each keeps its place.
    const spread = ((0.5 + seen[side]++ * 0.618) % 1) - 0.5;
    return { side, x: centre(side) + spread * Math.min(lane * 0.62, 56), y: y(value), pair: pairs[index] };
  });
  const joins = dots.flatMap((a) =>
    dots.filter((b) => a.pair && a.pair === b.pair && a.side < b.side).map((b) => `M${a.x},${a.y}L${b.x},${b.y}`),
  );
  return (
    <div class="gt-dots" ref={frame}>
      <svg width={width} height={height} role="img" aria-label="Percentage in each sample">
        <path
          class="gt-rules"
          d={y
            .ticks(4)
            .map((tick) => `M${AXIS},${y(tick)}h${2 * lane}`)
            .join("")}
        />
        <g class="gt-axis">
          {y.ticks(4).map((tick) => (
            <text x={AXIS - 5} y={y(tick) + 3.5} text-anchor="end">
              {tick}%
            </text>
          ))}
        </g>
        <path class="gt-join" d={joins.join("")} />
        {sides.map((name, side) => (
          <g transform={`translate(${centre(side)},0)`}>
            <path class="gt-mean" d={`M${-Math.min(lane * 0.4, 36)},${y(means[side])}H${Math.min(lane * 0.4, 36)}`} />
            <text class="gt-label" y={height - 16} data-tip={name}>
              {shortened(name, lane - 4)}
            </text>
            <text class="gt-label" y={height - 3} style={{ fill: groupColour(side) }}>
              {percent(means[side])}
            </text>
          </g>
        ))}
        {dots.map((dot, index) => (
          <circle
            class="gt-sample"
            cx={dot.x}
            cy={dot.y}
            r={dots.length > 40 ? 2.6 : 3.6}
            style={{ fill: groupColour(dot.side) }}
            data-tip={`${names[index]}\n${percent(percents[index])}, ${counted(counts[index], "cell")}`}
          />
        ))}
      </svg>
    </div>
  );
}
