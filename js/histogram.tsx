/** Smoothed histograms, overlaid or offset. */
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Axis, type Scale } from "./axis";

export const BINS = 128;
export const MARGIN = { side: 7, top: 3, bottom: 17 };
export interface Curve {
  heights: Uint8Array;
  colour: string;
}

/** Row `index` of bytes that hold one curve after another. */
export const row = (all: Uint8Array, index: number) => all.subarray(index * BINS, (index + 1) * BINS);

/** How far curve `index` of `count` offset curves stands above the axis. The first is on top. */
export const lift = (index: number, count: number, height: number) => ((count - 1 - index) * height) / (count + 0.8);

/** `children` draws on top, in pixels from the left end of the axis, given the plot's width and height. */
export function Histogram(props: {
  curves: Curve[];
  scale: Scale;
  width: number;
  height: number;
  offset?: boolean;
  children?: (width: number, height: number) => ComponentChildren;
}) {
  const { curves, offset } = props;
  const width = Math.max(1, props.width - 2 * MARGIN.side);
  const height = Math.max(1, props.height - MARGIN.top - MARGIN.bottom);
  const tall = offset ? Math.max((1.8 * height) / (curves.length + 0.8), 4) : height - 2;
  const axis = useMemo(() => <Axis scale={props.scale} length={width} />, [props.scale, width]);
  return (
    <svg class="gt-histogram" width={props.width} height={props.height}>
      <g transform={`translate(${MARGIN.side},${MARGIN.top + height})`}>
        {curves.map(({ heights, colour }, index) => (
          <path
            class="gt-curve"
            style={{ color: colour }}
            transform={`translate(0,${offset ? -lift(index, curves.length, height) : 0}) scale(${width / BINS},${-tall / 255})`}
            d={outline(heights)}
          />
        ))}
        {axis}
        {props.children?.(width, height)}
      </g>
    </svg>
  );
}

export function outline(heights: Uint8Array): string {
  let path = "M0,0";
  for (let bin = 0; bin < heights.length; bin++) path += `L${bin}.5,${heights[bin]}`;
  return `${path}L${heights.length},0`;
}
