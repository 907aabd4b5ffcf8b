/** One marker's histogram with its thresholds, and a grid of them. */
import type { ComponentChildren } from "preact";
import type { Scale } from "../axis";
import { Field, Icon, Percents } from "../controls";
import { Handle } from "../handle";
import { type Curve, Histogram, lift } from "../histogram";
import { useSize } from "../hooks";
import { useLink, usePanel } from "../link";
import { type Cut, useShown } from "./types";

const HEADING = 33;

/** As many columns as fit, and rows that fill the frame or else scroll. */
export function Grid(props: {
  count: number;
  least: [width: number, height: number];
  children: (width: number, height: number) => ComponentChildren;
}) {
  const [frame, width, height] = useSize();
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

/** `states` are those of the selected gate: the side that they shut out is veiled. */
export function Card(props: {
  name: string;
  cuts: Cut[];
  curves: Curve[];
  width: number;
  height: number;
  states?: string[];
  offset?: boolean;
  about?: boolean;
  current?: boolean;
  onFocus?(): void;
}) {
  const { drag } = useLink();
  const { name, cuts, states = [] } = props;
  const scale = usePanel<Record<string, Scale>>("axes")?.[name];
  if (!scale) return null;
  return (
    <div
      class={`gt-card ${states.length ? "gt-in-gate" : ""} ${props.current ? "gt-current" : ""}`}
      style={{ width: `${props.width}px`, containIntrinsicHeight: `auto ${props.height - 3}px` }}
      data-marker={name}
      onPointerDownCapture={props.onFocus}
      onFocusIn={props.onFocus}
    >
      {cuts.map((cut) => (
        <Heading key={cut.marker} cut={cut} about={props.about} />
      ))}
      <Histogram
        curves={props.curves}
        scale={scale}
        width={props.width - 6}
        height={Math.max(44, props.height - 3 - HEADING * cuts.length)}
        offset={props.offset}
      >
        {(width, height) =>
          cuts.map((cut) => (
            <g key={cut.marker}>
              {states.includes(`${cut.marker}+`) && (
                <rect class="gt-veil" y={-height} width={cut.place * width} height={height} />
              )}
              {states.includes(`${cut.marker}-`) && (
                <rect
                  class="gt-veil"
                  x={cut.place * width}
                  y={-height}
                  width={(1 - cut.place) * width}
                  height={height}
                />
              )}
              <OwnCuts places={cut.places} width={width} height={height} offset={props.offset} />
              <Handle
                label={`${cut.marker} threshold`}
                text={cut.text}
                place={cut.place}
                length={width}
                reach={height}
                dashed={cut.estimated}
                onMove={(place, done) => drag("thresholds.move", { marker: cut.marker, place }, done)}
              />
            </g>
          ))
        }
      </Histogram>
    </div>
  );
}

function Heading({ cut, about }: { cut: Cut; about?: boolean }) {
  const { ask } = useLink();
  const shown = useShown();
  const { marker, doubt, text } = cut;
  return (
    <>
      <div class="gt-card-head">
        <b title={marker}>{shown(marker)}</b>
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
            onEnter={(text) => ask("thresholds.type", { marker, text })}
          />
        </span>
      </div>
      <div class="gt-card-foot" data-tip={`The percentage that is ${shown(marker)}+ in each group.`}>
        <Percents values={cut.percent} about={about} /> <small>pos.</small>
      </div>
    </>
  );
}

/** A tick for each sample's own threshold: on its curve if the curves are offset, or else on the axis. */
export function OwnCuts(props: { places: number[]; width: number; height: number; offset?: boolean }) {
  const { places, width, height, offset } = props;
  const tall = offset ? height / (places.length + 0.8) : 8;
  const ticks = places.map(
    (place, index) => `M${place * width},${offset ? -lift(index, places.length, height) : 0}v${-tall}`,
  );
  return <path class="gt-own-cuts" d={ticks.join("")} />;
}

function sourceOf(cut: Cut): string {
  if (cut.places.length) return "Differs by sample. This is the median, and moving it keeps the differences.";
  return cut.estimated ? "Estimated from the data. Drag the line or type a value." : "Drag the line or type a value.";
}
