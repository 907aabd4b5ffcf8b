/** The GatingTree: size is enrichment and colour is entropy. */
import { useEffect, useState } from "preact/hooks";
import { type Palette, ramp } from "../colour";
import { Field, IconButton, Menu, Pane, Select, Term } from "../controls";
import { useLink, usePanel, useTrait } from "../link";
import { MAX_RADIUS, Tree, type TreeNode } from "../tree";
import { HELP } from "./help";

interface Node {
  key: string;
  parent: string | null;
  route: string[];
  lane: number;
  label: string;
  percent: string;
  tip: string;
  size: number;
  shade: number | null;
  number: number | null;
  hidden: string;
  can_grow: boolean;
}
/** What a tree can climb toward: one of the groups, or with `is_rest` all but it. */
export interface Direction {
  name: string;
  samples: string;
  claim: string;
  group: number;
  is_rest: boolean;
}
export interface TreePanel {
  problem?: string;
  nodes: Node[];
  layout: number;
  side: number;
  directions: Direction[];
  /** With repeated samples, the time point, tissue or change that the tree climbs, and all that it could. */
  at: string;
  times: string[];
  selected: string[];
  query: string;
  sought: string[][];
  matches: string;
  remark: string;
  limits: Record<string, string>;
  usual_entropy: string;
  root_entropy: string;
  top_enrichment: string;
  tally: string;
  passing: string;
}

const MIN_RADIUS = 3;
const RAMP_STEPS = 16;
const LIMITS = [
  ["min_enrichment", "Enrichment at least", HELP.enrichment],
  ["max_entropy", "Entropy at most", HELP.entropy],
  ["min_percent", "Percentage at least", HELP.percent],
];

export function GatingTree() {
  const { ask } = useLink();
  const panel = usePanel<TreePanel>("tree");
  const colour = ramp(useTrait<Palette>("palette").entropy);
  if (!panel) return null;
  const routes = new Map(panel.nodes.map(({ key, route }) => [key, route]));
  const isFound = (route: string[]) => panel.sought.every((states) => states.some((state) => route.includes(state)));
  const nodes = panel.nodes.map(
    ({ key, parent, lane, label, tip, ...node }): TreeNode => ({
      ...{ id: key, parent, lane, label, tip },
      detail: node.percent,
      radius: MIN_RADIUS + (MAX_RADIUS - MIN_RADIUS) * node.size,
      fill: node.shade === null ? undefined : colour(node.shade),
      mark: node.number?.toString(),
      hidden: node.can_grow ? node.hidden : undefined,
      selected: panel.selected.includes(key),
      found: panel.query ? isFound(node.route) : undefined,
    }),
  );
  const [sides, other] = [panel.directions.map(({ name }) => name), panel.side ^ 1];
  const turn = (side: number) => ask("tree.side", { side });
  return (
    <Pane
      class="gt-tree-pane"
      picture="tree"
      title={
        <>
          Higher in{" "}
          {sides.length > 2 ? (
            <Select<number> label="Direction" value={panel.side} options={sides.map((name, side) => [side, name])} onChange={turn} />
          ) : (
            sides[panel.side]
          )}{" "}
          <IconButton icon="swap" label={`Show what is higher in ${sides[other]}`} onClick={() => turn(other)} />{" "}
          {panel.times.length > 0 && (
            <Select label="Time point" value={panel.at} options={panel.times} onChange={(at) => ask("tree.at", { at })} />
          )}{" "}
          <span>{panel.matches}</span>
        </>
      }
      tools={
        <>
          <Search query={panel.query} />
          <PruneMenu {...panel} />
        </>
      }
    >
      <Tree
        nodes={nodes}
        layout={panel.layout}
        onSelect={(id, add) => ask("tree.select", { gates: id ? [routes.get(id)] : [], add })}
        onReveal={(id) => ask("tree.reveal", { route: routes.get(id) })}
        onFold={(id) => ask("tree.fold", { route: routes.get(id) })}
      />
      {panel.remark && (
        <div class="gt-caveat" role="status">
          {panel.remark}
        </div>
      )}
      <footer class="gt-legend">
        <span>
          <Term tip={HELP.enrichment}>Enrichment</Term> 0
          <svg width={38} height={22}>
            <circle cx={5} cy={11} r={MIN_RADIUS} />
            <circle cx={25} cy={11} r={MAX_RADIUS} />
          </svg>
          {panel.top_enrichment}
        </span>
        <span>
          <Term tip={HELP.entropy}>Entropy</Term> 0
          <svg width={3 * RAMP_STEPS} height={7}>
            {Array.from({ length: RAMP_STEPS }, (_, step) => (
              <rect x={3 * step} width={3.5} height={7} fill={colour(step / (RAMP_STEPS - 1))} />
            ))}
          </svg>
          {panel.root_entropy}
        </span>
        <span
          class="gt-count"
          data-tip={`${panel.passing}\nHollow nodes do not.\nPercentages are of all pre-gated cells: the mean in ${panel.directions[panel.side].samples}${panel.at && `, ${panel.at}`}.`}
        >
          {panel.tally}
        </span>
      </footer>
    </Pane>
  );
}

function PruneMenu({ limits, usual_entropy, passing }: TreePanel) {
  const { ask } = useLink();
  return (
    <Menu right label="Prune">
      {(close) => (
        <div class="gt-form">
          {LIMITS.map(([limit, label, tip]) => (
            <label>
              <Term tip={tip}>{label}</Term>
              <Field
                label={label}
                value={limits[limit]}
                placeholder={usual_entropy}
                onEnter={(text) => ask("tree.prune", { limit, text })}
              />
            </label>
          ))}
          <p class="gt-hint">{passing}</p>
          <button onClick={() => (close(), ask("tree.tidy"))}>Lay out afresh</button>
        </div>
      )}
    </Menu>
  );
}

function Search({ query }: { query: string }) {
  const { ask } = useLink();
  const [typed, setTyped] = useState<string | null>(null);
  useEffect(() => {
    if (typed === null) return;
    const timer = setTimeout(() => ask("tree.search", { query: typed }), 150);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      class="gt-search"
      aria-label="Find a marker"
      placeholder="Find a marker"
      value={typed ?? query}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onBlur={() => typed !== null && ask("tree.search", { query: typed }).then(() => setTyped(null))}
    />
  );
}
