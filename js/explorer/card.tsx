/** One marker's histogram with its thresholds, and a grid of them. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Scale } from "../axis";
import { Field, Icon, Percents } from "../controls";
import { Handle } from "../handle";
import { type Curve, Histogram, lift } from "../histogram";
import { useSize } from "../hooks";
import { useLink } from "../link";
import type { Cut } from "./types";

/** A step of the selected gate. It is the gate's `own` if it does not lie on the threshold. */
export interface Step {
  place: number;
  text: string;
  positive: boolean;
  own: boolean;
}
const HEADING = 33;

/** As many columns as fit, and rows that fill the frame or else scroll: to the top when `scrollsBack` changes. */
export function Grid(props: {
  count: number;
  least: [width: number, height: number];
  scrollsBack?: unknown;
  children: (width: number, height: number) => ComponentChildren;
}) {
  const [frame, width, height] = useSize();
  useLayoutEffect(() => frame.current!.scrollTo(0, 0), [props.scrollsBack]);
  const fitting = Math.max(1, Math.floor((width - 8) / props.least[0]));
  const rows = Math.max(Math.ceil(props.count / fitting), Math.min(props.count, 2));
  const columns = Math.ceil(props.count / rows);
  const tall = Math.floor(Math.min(Math.max((height - 4) / rows, props.least[1]), 200));
  return (
    <div class="gt-grid" ref={frame} style={{ gridTemplateColumns: `repeat(${columns}, max-content)` }}>
      {width > 0 && props.children(Math.floor((width - 8) / columns), tall)}
    </div>
  );
}

/** The side that each of `steps` shuts out is veiled. */
export function Card(props: {
  name: string;
  cuts: Cut[];
  curves: Curve[];
  scale?: Scale;
  width: number;
  height: number;
  steps?: Step[];
  offset?: boolean;
  current?: boolean;
  onFocus?(): void;
}) {
  const { drag } = useLink();
  const { name, cuts, scale, steps = [] } = props;
  if (!scale) return null;
  return (
    <div
      class={`gt-card ${steps.length ? "gt-in-gate" : ""} ${props.current ? "gt-current" : ""}`}
      style={{ width: `${props.width}px`, containIntrinsicHeight: `auto ${props.height - 3}px` }}
      data-marker={name}
      onPointerDownCapture={props.onFocus}
      onFocusIn={props.onFocus}
    >
      {cuts.map((cut) => (
        <Heading key={cut.marker} cut={cut} />
      ))}
      <Histogram
        curves={props.curves}
        scale={scale}
        width={props.width - 6}
        height={Math.max(44, props.height - 3 - HEADING * cuts.length)}
        offset={props.offset}
      >
        {(width, height) => (
          <>
            <g>
              {steps.map((step) => (
                <Veil {...{ step, width, height }} />
              ))}
            </g>
            {cuts.map(({ marker, level, text, place, places, estimated }) => (
              <g key={marker}>
                <SampleCuts places={places} width={width} height={height} offset={props.offset} />
                <Handle
                  label={`${marker} threshold`}
                  {...{ text, place }}
                  length={width}
                  reach={height}
                  dashed={estimated}
                  onMove={(place, done) => drag("thresholds.move", { marker, place, level }, done)}
                />
              </g>
            ))}
            <g>{steps.map((step) => step.own && <OwnCut {...{ step, width, height }} />)}</g>
          </>
        )}
      </Histogram>
    </div>
  );
}

function Veil({ step, width, height }: { step: Step; width: number; height: number }) {
  const x = step.place * width;
  return <rect class="gt-veil" x={step.positive ? 0 : x} y={-height} width={step.positive ? x : width - x} height={height} />;
}

function OwnCut({ step, width, height }: { step: Step; width: number; height: number }) {
  const leftward = (1 - step.place) * width < 6.5 * step.text.length;
  return (
    <g class="gt-own-cut" transform={`translate(${step.place * width},0)`}>
      <path d={`M0,0v${-height}`} />
      <text x={leftward ? -3 : 3} y={21 - height} text-anchor={leftward ? "end" : "start"}>
        {step.text}
      </text>
    </g>
  );
}

function Heading({ cut }: { cut: Cut }) {
  const { ask } = useLink();
  const { marker, label, level, doubt, text } = cut;
  return (
    <>
      <div class="gt-card-head">
        <b title={marker}>{label}</b>
        {doubt && (
          <span
            class="gt-doubt"
            role="img"
            aria-label={`Doubtful: ${doubt}`}
            data-tip={`Check this threshold: ${doubt}.`}
          >
            <Icon name="warning" />
          </span>
        )}
        <span data-tip={sourceOf(cut)}>
          <Field
            class={`gt-value ${cut.estimated ? "gt-estimate" : ""}`}
            size={text.length}
            label={`${marker} threshold value`}
            value={text}
            onEnter={(text) => ask("thresholds.type", { marker, text, level })}
          />
        </span>
      </div>
      <div class="gt-card-foot" data-tip={`The percentage that is ${label}+, as a mean of each group's samples.`}>
        <Percents texts={cut.percent} /> <small>pos.</small>
      </div>
    </>
  );
}

/** A tick for each sample's own threshold: on its curve if the curves are offset, or else on the axis. */
export function SampleCuts(props: { places: number[]; width: number; height: number; offset?: boolean }) {
  const { places, width, height, offset } = props;
  const tall = offset ? height / (places.length + 0.8) : 8;
  const ticks = places.map(
    (place, index) => `M${place * width},${offset ? -lift(index, places.length, height) : 0}v${-tall}`,
  );
  return <path class="gt-sample-cuts" d={ticks.join("")} />;
}

function sourceOf(cut: Cut): string {
  if (cut.places.length)
    return "Differs by sample: the Thresholds tab gives each value. This is the median, and moving it keeps the differences.";
  return cut.estimated ? "Estimated from the data. Drag the line or type a value." : "Drag the line or type a value.";
}
