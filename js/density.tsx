/** A pseudocolour plot of two channels, from bins. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Axis, type Scale } from "./axis";
import { GREYS, channels, ramp } from "./colour";
import { shortened } from "./text";

export const PLOT_MARGIN = { left: 52, top: 6, right: 12, bottom: 34 };
export type Point = [x: number, y: number];

const GRAIN = 3;
const SPARSE = 40;

/** A square of bytes as a picture, x first and y upward. Zero is left clear. With `dotted`, low values are specks. */
export function Raster(props: {
  values: Uint8Array;
  colours: string[];
  dotted?: boolean;
  style: Record<string, string>;
}) {
  const { values, colours } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const bins = Math.round(Math.sqrt(values.length));
  const side = GRAIN * bins;
  useLayoutEffect(() => {
    const colour = ramp(colours);
    const table = new Uint8Array(
      Array.from({ length: 256 }, (_, value) => [...channels(colour(value / 255)), 255]).flat(),
    );
    const image = new ImageData(side, side);
    const [inks, pixels] = [table, image.data].map(({ buffer }) => new Uint32Array(buffer));
    values.forEach((value, at) => {
      if (!value) return;
      const speck = +(!!props.dotted && value < SPARSE);
      const shift = speck * (Math.imul(at * (at + 1), 2654435761) >>> 30); // so that specks do not line up
      const corner =
        (GRAIN * (bins - 1 - (at % bins)) + (shift >> 1)) * side + GRAIN * Math.floor(at / bins) + (shift & 1);
      for (let line = 0; line < GRAIN - speck; line++)
        pixels.fill(inks[value], corner + line * side, corner + line * side + GRAIN - speck);
    });
    canvas.current!.getContext("2d")!.putImageData(image, 0, 0);
  }, [values.buffer, values.byteOffset, colours.join()]);
  return <canvas ref={canvas} class="gt-raster" width={side} height={side} style={props.style} />;
}

/** `size` is the side of the square. `children` draws on top, in pixels from its lower left corner. */
export function Density(props: {
  shades: Uint8Array;
  /** Cells that are drawn beneath, in grey. */
  others?: Uint8Array;
  colours: string[];
  scales: Scale[];
  labels: string[];
  size: number;
  children?: ComponentChildren;
}) {
  const { size, scales, labels } = props;
  const { left, top, right, bottom } = PLOT_MARGIN;
  const place = { left: `${left}px`, top: `${top}px`, width: `${size}px`, height: `${size}px` };
  return (
    <div class="gt-density">
      {props.others && <Raster values={props.others} colours={GREYS} dotted style={place} />}
      <Raster values={props.shades} colours={props.colours} dotted style={place} />
      <svg width={left + size + right} height={top + size + bottom} aria-label={`${labels[1]} against ${labels[0]}`}>
        <g transform={`translate(${left},${top + size})`}>
          <rect class="gt-frame" y={-size} width={size} height={size} />
          <Axis scale={scales[0]} length={size} />
          <Axis scale={scales[1]} length={size} vertical />
          <text class="gt-label" x={size / 2} y={30}>
            {shortened(labels[0], size + 2 * right)}
          </text>
          <text class="gt-label" transform={`translate(${12 - left},${-size / 2}) rotate(-90)`}>
            {shortened(labels[1], size)}
          </text>
          {props.children}
        </g>
      </svg>
    </div>
  );
}

/** The side of each of `count` captioned plots that stand in a row. */
export function plotSize(width: number, height: number, count: number): number {
  const { left, right, top, bottom } = PLOT_MARGIN;
  return Math.floor(Math.min((width - 12) / count - left - right, height - top - bottom - 20, 460));
}

/** An SVG path through places from 0 to 1. */
export const through = (points: Point[], width: number, height = width) =>
  points.map(([x, y], index) => `${index ? "L" : "M"}${x * width},${-y * height}`).join("");
