/** The GatingTree: size is enrichment and colour is entropy. */
import { useEffect, useState } from "preact/hooks";
import { type Palette, ramp } from "../colour";
import { Field, Menu, Pane, Term } from "../controls";
import { count, counted, fixed, percent } from "../format";
import { useLink, usePanel, useTrait } from "../link";
import { MAX_RADIUS, Tree, type TreeNode } from "../tree";
import { HELP, describe } from "./help";
import { type Facts, type Route, idOf, useSetup, useShown } from "./types";

export interface TreePanel {
  problem?: string;
  nodes: (Facts & { result: boolean; hidden: number })[];
  grown: number;
  kept: number;
  root_entropy: number;
  top_enrichment: number;
  layout: number;
  query: string;
  matches: number | null;
  sought: string[][];
  findings: Route[];
  caveat: string;
}

const MIN_RADIUS = 3;
const LIMITS = [
  ["min_enrichment", "Enrichment at least", HELP.enrichment],
  ["max_entropy", "Entropy at most", HELP.entropy],
  ["min_percent", "Percentage at least", HELP.percent],
];

export function GatingTree() {
  const shown = useShown();
  const { ask } = useLink();
  const setup = useSetup();
  const panel = usePanel<TreePanel>("tree");
  const palette = useTrait<Palette>("palette");
  if (!panel) return null;
  const colour = ramp(palette.entropy);
  const radius = (enrichment: number) =>
    MIN_RADIUS + (MAX_RADIUS - MIN_RADIUS) * Math.min(1, Math.max(0, enrichment / panel.top_enrichment));
  const [selected, findings] = [setup.selected.map(idOf), panel.findings.map(idOf)];
  const routes = new Map(panel.nodes.map(({ route }) => [idOf(route), route]));
  const nodes = panel.nodes.map((node): TreeNode => {
    const { route } = node;
    const id = idOf(route);
    return {
      id,
      parent: route.length ? idOf(route.slice(0, -1)) : null,
      label: shown(route.at(-1) ?? "All cells"),
      detail: route.length ? percent(node.percent[0]) : "",
      tip: route.length ? describe(node, setup) + (node.result ? "" : "\nNot a result at these limits.") : "All cells",
      radius: radius(node.enrichment ?? 0),
      fill: node.result ? colour((node.entropy ?? 0) / panel.root_entropy) : undefined,
      mark: findings.includes(id) ? String(findings.indexOf(id) + 1) : undefined,
      hidden: route.length < setup.depth ? node.hidden : undefined,
      selected: selected.includes(id),
      found: panel.query ? panel.sought.every((states) => states.some((state) => route.includes(state))) : undefined,
    };
  });
  const drawn = panel.nodes.filter((node) => node.result).length;
  const remark =
    panel.caveat ||
    (!panel.kept && "No node passes the pruning limits. Loosen them, or swap the groups.") ||
    (panel.matches === 0 && `No node with ${shown(panel.query)} passes the pruning limits.`);
  return (
    <Pane
      class="gt-tree-pane"
      title={
        <>
          Higher in {setup.case} {!!panel.matches && <span>{count(panel.matches)} found</span>}
        </>
      }
      tools={
        <>
          <Search query={panel.query} />
          <Menu right label="Prune">
            {(close) => (
              <div class="gt-form">
                {LIMITS.map(([limit, label, tip]) => (
                  <label>
                    <Term tip={tip}>{label}</Term>
                    <Field
                      label={label}
                      value={setup.pruning[limit] === null ? "" : String(+setup.pruning[limit].toPrecision(6))}
                      placeholder={fixed(0.9 * panel.root_entropy)}
                      onEnter={(text) => ask("tree.prune", { limit, text })}
                    />
                  </label>
                ))}
                <p class="gt-hint">
                  {count(panel.kept)} of {counted(panel.grown, "node")} pass.
                </p>
                <button onClick={() => (close(), ask("tree.tidy"))}>Lay out afresh</button>
              </div>
            )}
          </Menu>
        </>
      }
    >
      <Tree
        nodes={nodes}
        layout={panel.layout}
        onSelect={(id, add) => ask("tree.select", { routes: id ? [routes.get(id)] : [], add })}
        onReveal={(id) => ask("tree.reveal", { route: routes.get(id) })}
        onFold={(id) => ask("tree.fold", { route: routes.get(id) })}
      />
      {remark && (
        <div class="gt-caveat" role="status">
          {remark}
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
          <i style={{ background: `linear-gradient(to right, ${palette.entropy})` }} />
          {+panel.root_entropy.toFixed(2)}
        </span>
        <span
          class="gt-count"
          data-tip={`${counted(panel.grown, "node")} grew, and ${count(panel.kept)} pass the pruning limits.\nHollow nodes only lead to others.\nPercentages are the mean in ${setup.case}.`}
        >
          {count(drawn)} drawn, {count(Math.max(0, panel.kept - drawn))} hidden, {count(panel.grown - panel.kept)}{" "}
          pruned
        </span>
      </footer>
    </Pane>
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
