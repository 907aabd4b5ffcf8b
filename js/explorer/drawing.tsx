/** Drawing and adjusting a rectangle or a polygon on a plot. A rectangle is two opposite corners. */
import { type Point, through } from "../density";
import { clamp, follow } from "../hooks";

export type Reshape = (points: Point[], done: boolean) => void;
const CLOSING_PIXELS = 9;
const NUDGES: Record<string, Point> = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const shifted = ([x, y]: Point, dx: number, dy: number): Point => [clamp(x + dx), clamp(y + dy)];
export const corners = (points: Point[]): Point[] =>
  points.length === 2 ? [points[0], [points[1][0], points[0][1]], points[1], [points[0][0], points[1][1]]] : points;

/** All points moved alike, as far as keeps them on the plot, so that the shape stays what it was. */
function slid(points: Point[], dx: number, dy: number): Point[] {
  const allowed = (wanted: number, axis: number) => {
    const places = points.map((point) => point[axis]);
    return Math.max(-Math.min(...places), Math.min(wanted, 1 - Math.max(...places)));
  };
  return points.map((point) => shifted(point, allowed(dx, 0), allowed(dy, 1)));
}

/** The surface on which a new gate is drawn. For a polygon, the last point of `draft` follows the pointer. */
export function Sketchpad(props: { polygon: boolean; size: number; draft: Point[]; onDraft: Reshape }) {
  const { polygon, size, draft, onDraft } = props;
  function under(event: MouseEvent): Point {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    return [
      clamp((event.clientX - box.left - CLOSING_PIXELS) / size),
      clamp((box.bottom - CLOSING_PIXELS - event.clientY) / size),
    ];
  }
  function press(event: PointerEvent) {
    const [point, fixed] = [under(event), draft.slice(0, -1)];
    if (!polygon) return follow(event, (dx, dy, done) => onDraft([point, shifted(point, dx / size, -dy / size)], done));
    if (event.button) return;
    const near = (other?: Point) =>
      other && size * Math.hypot(other[0] - point[0], other[1] - point[1]) < CLOSING_PIXELS;
    if (!near(fixed[0]) && !near(fixed.at(-1))) onDraft([...fixed, point, point], false);
    else if (fixed.length > 2) onDraft(fixed, true);
  }
  return (
    <g>
      <path
        class="gt-outline gt-draft"
        d={polygon ? through(draft, size) : draft.length ? `${through(corners(draft), size)}Z` : ""}
      />
      {polygon && draft.length > 0 && (
        <circle class="gt-vertex" cx={draft[0][0] * size} cy={-draft[0][1] * size} r={4.5} />
      )}
      <rect
        class="gt-sketchpad"
        x={-CLOSING_PIXELS}
        y={-size - CLOSING_PIXELS}
        width={size + 2 * CLOSING_PIXELS}
        height={size + 2 * CLOSING_PIXELS}
        tabindex={-1}
        onPointerDown={press}
        onPointerMove={(event) => polygon && draft.length && onDraft([...draft.slice(0, -1), under(event)], false)}
        onKeyDown={(event) => {
          if (event.key === "Escape") onDraft([], false);
          if (event.key === "Enter" && draft.length > 3) onDraft(draft.slice(0, -1), true);
        }}
      />
    </g>
  );
}

/** A gate that can be moved whole or by its vertices. */
export function Shape(props: { points: Point[]; size: number; onReshape: Reshape; onEnter(): void }) {
  const { points, size, onReshape } = props;
  const movable = (label: string, move: (dx: number, dy: number) => Point[]) => ({
    tabindex: 0,
    "aria-label": label,
    onPointerDown: (event: PointerEvent) =>
      follow(event, (dx, dy, done) => onReshape(move(dx / size, -dy / size), done)),
    onKeyDown(event: KeyboardEvent) {
      if (!(event.key in NUDGES)) return;
      event.preventDefault();
      onReshape(move(NUDGES[event.key][0] / 100, NUDGES[event.key][1] / 100), true);
    },
  });
  const vertices = corners(points);
  return (
    <g>
      <path
        class="gt-outline gt-movable"
        d={`${through(vertices, size)}Z`}
        {...movable("Gate", (dx, dy) => slid(points, dx, dy))}
        onDblClick={props.onEnter}
      />
      {vertices.map((vertex, index) => (
        <circle
          class="gt-vertex gt-movable"
          cx={vertex[0] * size}
          cy={-vertex[1] * size}
          r={4}
          {...movable(`Vertex ${index + 1}`, (dx, dy) =>
            points.length === 2
              ? [shifted(vertex, dx, dy), vertices[(index + 2) % 4]]
              : points.map((point, at) => (at === index ? shifted(point, dx, dy) : point)),
          )}
        />
      ))}
    </g>
  );
}
