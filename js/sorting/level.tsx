/** One plot of a gate for a population: the targets in colour, under sides that can be dragged. */
import { Density, type Point, through } from "../density";
import { clamp, follow, useAhead } from "../hooks";
import { bytes, useLink } from "../link";
import type { Plot } from "./types";

const TARGET_COLOURS = ["#f0a066", "#e8731a", "#a33a00"];
const NUDGES: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const SHORTEST_SIDE = 0.02;

const minus = (a: Point, b: Point): Point => [a[0] - b[0], a[1] - b[1]];
const cross = (a: Point, b: Point) => a[0] * b[1] - a[1] * b[0];

/** The side from a vertex to the next, moved without turning. Its ends slide along the sides beside it. */
function withSideMoved(points: Point[], side: number, by: Point): Point[] {
  const at = (index: number) => points[(index + points.length) % points.length];
  const along = minus(at(side + 1), at(side));
  function slid(end: Point, anchor: Point): Point {
    const rail = minus(end, anchor);
    const turn = cross(along, rail);
    if (Math.abs(turn) < 1e-6) return [clamp(end[0] + by[0]), clamp(end[1] + by[1])];
    const share = Math.max(cross(along, by) / turn, SHORTEST_SIDE / Math.hypot(...rail) - 1);
    return [clamp(end[0] + share * rail[0]), clamp(end[1] + share * rail[1])];
  }
  const moved = [...points];
  moved[side] = slid(at(side), at(side - 1));
  moved[(side + 1) % points.length] = slid(at(side + 1), at(side + 2));
  return moved;
}

export function Level({ plot, level, size }: { plot: Plot; level: number; size: number }) {
  const { drag } = useLink();
  const [points, reshape] = useAhead(plot.points, (points, done) => drag("sort.reshape", { level, points }, done));
  const movable = (label: string, moved: (by: Point) => Point[]) => ({
    tabindex: 0,
    role: "button" as const,
    "aria-label": `Level ${level + 1}, ${label}`,
    onPointerDown: (event: PointerEvent) => follow(event, (dx, dy, done) => reshape(moved([dx / size, -dy / size]), done)),
    onKeyDown(event: KeyboardEvent) {
      if (!(event.key in NUDGES)) return;
      event.preventDefault();
      reshape(moved([NUDGES[event.key][0] / 100, NUDGES[event.key][1] / 100]), true);
    },
  });
  const withVertexMoved = (vertex: number, [dx, dy]: Point) =>
    points.map(([x, y], index): Point => (index === vertex ? [clamp(x + dx), clamp(y + dy)] : [x, y]));
  return (
    <figure class="gt-level">
      <figcaption data-tip="After this plot, in the cells that the gate was fitted to.">
        <b>{level + 1}</b> Purity {plot.purity}, recovery {plot.recovery}
      </figcaption>
      <Density
        shades={bytes(plot.targets)}
        others={bytes(plot.others)}
        colours={TARGET_COLOURS}
        scales={plot.scales}
        labels={plot.labels}
        size={size}
      >
        <path class="gt-outline" d={`${through(points, size)}Z`} />
        {points.map((point, side) => (
          <path
            class="gt-side"
            d={through([point, points[(side + 1) % points.length]], size)}
            {...movable(`side ${side + 1}`, (by) => withSideMoved(points, side, by))}
          />
        ))}
        {plot.polygon &&
          points.map(([x, y], vertex) => (
            <circle
              class="gt-vertex gt-movable"
              cx={x * size}
              cy={-y * size}
              r={4}
              {...movable(`vertex ${vertex + 1}`, (by) => withVertexMoved(vertex, by))}
            />
          ))}
      </Density>
    </figure>
  );
}
