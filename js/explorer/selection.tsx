/** The selected gate: every sample's percentage of its parent, by group. */
import { scaleLinear } from "d3-scale";
import { groupColour } from "../colour";
import { Pane, Term } from "../controls";
import { useSetup } from "../editor";
import { useSize } from "../hooks";
import { usePanel } from "../link";
import { shortened } from "../text";
import { HELP } from "./help";
import type { GateRow } from "./types";

/** `pairs` are places in `dots`. A sample whose parent is empty, or that is of another time point, has no value. */
interface Selected extends GateRow {
  own: string;
  parent: string;
  at: string;
  means: (number | null)[];
  dots: { side: number; offset: number; value: number | null; tip: string }[];
  pairs: [number, number][];
}
const [AXIS, TOP, BOTTOM] = [40, 8, 32];

export function Selection() {
  const panel = usePanel<Selected>("selection");
  if (!panel)
    return (
      <Pane class="gt-selection" title="Samples">
        <p class="gt-empty">Select a finding or a node to see its percentage in each sample.</p>
      </Pane>
    );
  const share = `% of ${panel.parent}${panel.at && `, ${panel.at}`}`;
  return (
    <Pane class="gt-selection" picture="samples" title={<b title={panel.label}>{panel.own}</b>}>
      <p class="gt-parent" title={share}>
        {share}
      </p>
      <Dots {...panel} />
      <footer>
        <span>
          <Term tip={HELP.enrichment}>E</Term> {panel.enrichment}
        </span>
        <span>
          <Term tip={HELP.entropy}>H</Term> {panel.entropy}
        </span>
        <span class={panel.significant ? "gt-significant" : ""}>
          <Term tip={panel.p_tip || HELP.p}>adj. p</Term> {panel.p}
          {panel.p_tip && "†"}
        </span>
      </footer>
    </Pane>
  );
}

function Dots({ dots, pairs, means, percent }: Selected) {
  const { sides } = useSetup();
  const [frame, width, height] = useSize();
  const y = scaleLinear([0, Math.max(...dots.map((dot) => dot.value ?? 0)) || 1], [height - BOTTOM, TOP]).nice(4);
  const lane = Math.max(0, width - AXIS - 6) / 2;
  const centre = (side: number) => AXIS + lane * (side + 0.5);
  const points = dots.map(({ side, offset, value }) =>
    value === null ? null : [centre(side) + offset * Math.min(lane * 0.31, 28), y(value)],
  );
  const joins = pairs.map(([a, b]) => (points[a] && points[b] ? `M${points[a]}L${points[b]}` : ""));
  const half = Math.min(lane * 0.4, 36);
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
          <g class="gt-group" transform={`translate(${centre(side)},0)`}>
            {means[side] !== null && <path class="gt-mean" d={`M${-half},${y(means[side])}H${half}`} />}
            <text class="gt-label" y={height - 16} data-tip={name}>
              {shortened(name, lane - 4)}
            </text>
            <text class="gt-label" y={height - 3} style={{ fill: groupColour(side) }}>
              {percent[side]}
            </text>
          </g>
        ))}
        {dots.map(
          ({ side, tip }, index) =>
            points[index] && (
              <circle
                class="gt-sample"
                cx={points[index][0]}
                cy={points[index][1]}
                r={dots.length > 40 ? 2.6 : 3.6}
                style={{ fill: groupColour(side) }}
                data-tip={tip}
              />
            ),
        )}
      </svg>
    </div>
  );
}
