/** Any tree, drawn left to right, with zoom, pan and keyboard access. */
import { select } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { IconButton } from "./controls";
import { pressable, useSize } from "./hooks";

export interface TreeNode {
  id: string;
  /** Null for the root. Each node comes after its parent. */
  parent: string | null;
  /** Its place across the tree, where tips have 0, 1, 2… */
  lane: number;
  label: string;
  detail: string;
  tip: string;
  radius: number;
  /** Without one the node is drawn hollow, as a mere step on the way. */
  fill?: string;
  mark?: string;
  /** How many are hidden below it. Room is kept even for no text, so that nothing shifts. */
  hidden?: string;
  selected?: boolean;
  /** In a search, whether it is found. */
  found?: boolean;
  /** Drawn in place of the dot and its text, rightward from the origin. */
  body?: { width: number; height: number; content: ComponentChildren };
}
interface Placed {
  node: TreeNode;
  parent?: Placed;
  children: Placed[];
  depth: number;
  y: number;
}

export const MAX_RADIUS = 10;
const [LANE, CHARACTER, DETAIL, BEND, MORE, PADDING] = [25, 7, 41, 30, 40, 12];

/** The tree is fitted to its frame when `layout` changes, and as it grows until the user moves it. */
export function Tree(props: {
  nodes: TreeNode[];
  layout: unknown;
  /** How far it may shrink to fit unasked. */
  leastScale?: number;
  /** With null, the user has pressed Escape. */
  onSelect(id: string | null, add: boolean): void;
  onReveal?(id: string): void;
  onFold?(id: string): void;
}) {
  const [frame, width, height] = useSize();
  const [svg, scene] = [useRef<SVGSVGElement>(null), useRef<SVGGElement>(null)];
  const moved = useRef(false);
  const roomy = toPixels(props.nodes, false);
  const narrow = roomy.extent[0] > 1.08 * width; // then the counts of hidden nodes go under the labels
  const { placed, columns, extent } = narrow ? toPixels(props.nodes, true) : roomy;

  const zooming = useMemo(
    () =>
      zoom<SVGSVGElement, unknown>()
        .scaleExtent([0.1, 3])
        // A plain wheel must go on scrolling the notebook.
        .filter((event) =>
          event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button && event.type !== "dblclick",
        )
        .wheelDelta((event) => -Math.sign(event.deltaY) * Math.min(0.25, Math.abs(event.deltaY) / 50))
        .clickDistance(4)
        .on("zoom", ({ transform, sourceEvent }) => {
          moved.current ||= !!sourceEvent;
          scene.current!.setAttribute("transform", transform);
        }),
    [],
  );
  function fit(least = 0.1) {
    const scale = Math.max(least, Math.min(1.1, (width - 2 * PADDING) / extent[0], (height - 8) / extent[1]));
    const [x, y] = [Math.max(PADDING, (width - scale * extent[0]) / 2), Math.max(4, (height - scale * extent[1]) / 2)];
    moved.current = false;
    zooming.transform(select(svg.current!), zoomIdentity.translate(x + MAX_RADIUS / 2, y).scale(scale));
  }
  function step(factor: number) {
    moved.current = true;
    zooming.scaleBy(select(svg.current!), factor);
  }
  function bringIntoView(element: Element) {
    const [box, view] = [element.getBoundingClientRect(), svg.current!.getBoundingClientRect()];
    const gap = (low: number, high: number) => (low > 0 ? low + PADDING : high < 0 ? high - PADDING : 0);
    const [dx, dy] = [
      gap(view.left - box.left, view.right - box.right),
      gap(view.top - box.top, view.bottom - box.bottom),
    ];
    const scale = scene.current!.getCTM()?.a ?? 1;
    if (view.width && (dx || dy)) zooming.translateBy(select(svg.current!), dx / scale, dy / scale);
  }
  useLayoutEffect(() => void select(svg.current!).call(zooming), []);
  useLayoutEffect(() => void (moved.current = false), [props.layout]);
  useLayoutEffect(() => void (width && !moved.current && fit(props.leastScale ?? 0.7)), [props.layout, width, height, ...extent]);
  const wanted = props.nodes.filter((node) => node.selected || node.found).map((node) => node.id);
  useLayoutEffect(() => {
    const node = svg.current!.querySelector(".gt-found") ?? svg.current!.querySelector("[aria-selected=true]");
    if (node) bringIntoView(node);
  }, [wanted.join()]);

  const lit = new Set<Placed>();
  for (let at of placed.filter(({ node }) => node.selected)) for (; at.parent; at = at.parent) lit.add(at);
  const entry = placed.find(({ node }) => node.selected) ?? placed[0];
  const link = (at: Placed) => {
    const [start, end, from] = [columns[at.depth - 1], columns[at.depth], at.parent!.y];
    const [bend, middle] = [end - BEND - MAX_RADIUS, end - BEND / 2 - MAX_RADIUS];
    const d = `M${start},${from}H${bend}C${middle},${from} ${middle},${at.y} ${end - MAX_RADIUS},${at.y}H${end}`;
    return <path key={at.node.id} class={`gt-link ${lit.has(at) ? "gt-lit" : ""}`} d={d} />;
  };

  return (
    <div class="gt-tree" ref={frame}>
      <svg ref={svg} width={width} height={height} onKeyDown={(event) => event.key === "Escape" && props.onSelect(null, false)}>
        <g ref={scene}>
          <g>{placed.filter((at) => at.parent && !lit.has(at)).map(link)}</g>
          <g>{[...lit].map(link)}</g>
          <g
            role="tree"
            aria-label="Tree"
            aria-multiselectable
            onFocusIn={(event) =>
              (event.target as Element).matches(":focus-visible") && bringIntoView(event.target as Element)
            }
          >
            {placed.map((at) => (
              <Node
                key={at.node.id}
                at={at}
                x={columns[at.depth]}
                room={columns[at.depth + 1] - columns[at.depth]}
                entry={at === entry}
                narrow={narrow}
                {...props}
              />
            ))}
          </g>
        </g>
      </svg>
      <div class="gt-zoom">
        <IconButton icon="plus" label="Zoom in" onClick={() => step(1.3)} />
        <IconButton icon="minus" label="Zoom out" onClick={() => step(1 / 1.3)} />
        <IconButton icon="fit" label="Fit the tree" onClick={() => fit()} />
      </div>
    </div>
  );
}

function Node({
  at,
  x,
  room,
  entry,
  narrow,
  onSelect,
  onReveal,
  onFold,
}: { at: Placed; x: number; room: number; entry: boolean; narrow: boolean } & Parameters<typeof Tree>[0]) {
  const { node } = at;
  const inner = at.children.length > 0;
  const press = pressable((add) => onSelect(node.id, add));
  return (
    <g
      {...press}
      class={`gt-node ${node.fill ? "" : "gt-hollow"} ${node.found ? "gt-found" : node.found === false ? "gt-dimmed" : ""}`}
      transform={`translate(${x},${at.y})`}
      role="treeitem"
      tabindex={entry ? 0 : -1}
      aria-level={at.depth + 1}
      aria-selected={!!node.selected}
      aria-label={node.tip.split("\n")[0]}
      onKeyDown={(event) => {
        const action = { ArrowRight: node.hidden ? onReveal : undefined, ArrowLeft: inner ? onFold : undefined }[
          event.key
        ];
        return action ? (event.preventDefault(), action(node.id)) : press.onKeyDown(event);
      }}
    >
      {node.body ? <g data-tip={node.tip}>{node.body.content}</g> : <Dot {...{ at, room, narrow, onReveal, onFold }} />}
    </g>
  );
}

function Dot({
  at,
  room,
  narrow,
  onReveal,
  onFold,
}: Pick<Parameters<typeof Node>[0], "at" | "room" | "narrow" | "onReveal" | "onFold">) {
  const { node } = at;
  const inner = at.children.length > 0;
  const click = (action?: (id: string) => void) => (event: Event) => (event.stopPropagation(), action?.(node.id));
  const start = MAX_RADIUS + 4;
  const more = node.hidden ? `+${node.hidden}` : "";
  return (
    <>
      <g data-tip={node.tip}>
        <rect class="gt-target" x={-13} y={-13} width={start + 11 + textWidth(node)} height={25} />
        <circle class="gt-ring" r={node.radius + 3} />
        <circle class="gt-dot" r={node.radius} style={{ fill: node.fill }} />
        {node.mark && (
          <g class="gt-mark" transform={`translate(${-node.radius - 11},0)`}>
            <rect x={-3 - 3 * node.mark.length} y={-6} width={6 + 6 * node.mark.length} height={12} rx={3} />
            <text y={3.3}>{node.mark}</text>
          </g>
        )}
        <text x={start} y={inner ? -4.5 : 4}>
          <tspan class="gt-name">{node.label}</tspan>
          <tspan class="gt-detail" dx={5}>
            {node.detail}
          </tspan>
        </text>
      </g>
      {more && (
        <g
          class="gt-more"
          transform={
            inner && narrow
              ? `translate(${start},7)`
              : `translate(${narrow ? start + textWidth(node) : room - BEND - MAX_RADIUS - MORE + 6},0)`
          }
          data-tip={`${node.hidden} more below this node. Click to show the best few.`}
          onClick={click(onReveal)}
        >
          <rect y={-6.5} width={9 + 5.6 * more.length} height={13} rx={6.5} />
          <text x={4.5 + 2.8 * more.length} y={3.5}>
            {more}
          </text>
        </g>
      )}
      {inner && onFold && at.parent && (
        <text class="gt-fold" x={start + (narrow && more ? MORE : 0)} y={10} onClick={click(onFold)}>
          fold
        </text>
      )}
    </>
  );
}

/** The detail gets a fixed width, so that nothing shifts as its number changes. */
const textWidth = (node: TreeNode) => node.label.length * CHARACTER + (node.detail ? DETAIL : 0);

/** How far a node pushes the next column. A body at a tip may reach into later ones, since its lane is its own. */
function roomFor({ node, children }: Placed, narrow: boolean): number {
  if (node.body) return children.length ? node.body.width + BEND + 8 : 0;
  const countBeside = children.length ? !narrow : node.hidden !== undefined;
  return textWidth(node) + (countBeside ? MORE : 0) + 2 * MAX_RADIUS + (narrow ? BEND - 8 : BEND);
}

/** Lanes and depths in pixels, with columns as wide as their text. */
function toPixels(nodes: TreeNode[], narrow: boolean) {
  const lane = Math.max(narrow ? LANE + 4 : LANE, ...nodes.map((node) => node.body?.height ?? 0));
  const byId = new Map<string | null, Placed>();
  for (const node of nodes) {
    const parent = byId.get(node.parent);
    const at: Placed = { node, parent, children: [], depth: parent ? parent.depth + 1 : 0, y: (node.lane + 0.5) * lane };
    parent?.children.push(at);
    byId.set(node.id, at);
  }
  const placed = [...byId.values()];
  const widths: number[] = [];
  for (const at of placed) widths[at.depth] = Math.max(widths[at.depth] ?? 0, roomFor(at, narrow));
  const columns = widths.reduce((starts, width) => [...starts, starts.at(-1)! + width], [0]);
  const reach = placed.map(({ node, depth }) => columns[depth] + (node.body?.width ?? 0));
  const lanes = 1 + Math.max(...nodes.map((node) => node.lane));
  return { placed, columns, extent: [Math.max(columns.at(-1)! - BEND + 8, ...reach), lanes * lane] };
}
