/** An axis from ticks that the kernel has placed. */
export type Ticks = [place: number, label: string][];
export interface Scale {
  small: Ticks;
  large: Ticks;
}

/** Runs right from the origin, or with `vertical` up from it. */
export function Axis({ scale, length, vertical }: { scale: Scale; length: number; vertical?: boolean }) {
  const ticks = length < 250 ? scale.small : scale.large;
  const marks = ticks.map(([place, label]) =>
    vertical ? `M0,${-place * length}h${label ? -4 : -2}` : `M${place * length},0v${label ? 4 : 2}`,
  );
  const inside = (x: number, label: string) =>
    Math.max(2.5 * label.length - 6, Math.min(x, length + 6 - 2.5 * label.length));
  return (
    <g class="gt-axis">
      <path d={(vertical ? `M0,0v${-length}` : `M0,0h${length}`) + marks.join("")} />
      {ticks
        .filter(([, label]) => label)
        .map(([place, label]) => (
          <text
            x={vertical ? -6 : inside(place * length, label)}
            y={vertical ? 3.5 - place * length : 14}
            text-anchor={vertical ? "end" : "middle"}
          >
            {label}
          </text>
        ))}
    </g>
  );
}
