/** The findings, the table and the forest's importances, each of which selects gates. */
import { NEUTRAL, groupColour } from "../colour";
import { Pane, Tabs, Term } from "../controls";
import { useSetup } from "../editor";
import { pressable } from "../hooks";
import { useLink, usePanel } from "../link";
import type { Direction, TreePanel } from "./gating_tree";
import { HELP } from "./help";
import { Overlap, type OverlapList } from "./overlap";
import type { StatusPanel } from "./status";
import type { GateRow } from "./types";

/** `side` is the direction that has more. A finding has a `tip` and what its cells `mostly` are; a forest's gate its `importance`. */
type Row = GateRow & { side?: number; tip?: string; mostly?: string; importance?: string; share?: number };
interface ListPanel extends StatusPanel, OverlapList {
  kind: string;
  rows: Row[];
  page: string;
  has_earlier: boolean;
  has_later: boolean;
  sort: string;
  descending: boolean;
}

const KINDS: [string, string][] = [
  ["findings", "Findings"],
  ["table", "Table"],
  ["overlap", "Overlap"],
  ["forest", "Forest"],
];
const FIRST_COLUMNS: Record<string, string[]> = {
  findings: ["Finding", "Distinct findings in both directions. Each stands for the gates that show the same difference."],
  table: ["Gate", "Best score first. The score adds up enrichment, clean separation and size."],
  forest: [
    "Gate, by importance",
    "How much a random forest relies on each gate to tell the samples' groups apart. It ranks gates and does not test them.",
  ],
};

export function Lists() {
  const { ask } = useLink();
  const panel = usePanel<ListPanel>("list");
  const { has_forest } = useSetup().comparison;
  const tree = usePanel<TreePanel>("tree");
  if (!panel || !tree?.directions) return null;
  const { kind } = panel;
  const kinds = KINDS.filter(([name]) => has_forest || name !== "forest");
  const onChange = (kind: string) => ask("tree.list", { kind });
  return (
    <Pane
      class={`gt-lists gt-list-${kind} ${panel.stale ? "gt-stale" : ""}`}
      picture={kind}
      title={<Tabs class="gt-tabs" label="Lists" value={kind} options={kinds} onChange={onChange} />}
      tools={
        kind === "table" ? (
          <Pager {...panel} />
        ) : (
          panel.unsettled && (
            <span class="gt-pager" role="status">
              Searching…
            </span>
          )
        )
      }
    >
      {kind === "overlap" ? (
        <Overlap {...panel} />
      ) : (
        <div class="gt-scroll" key={`${kind} ${panel.page} ${panel.sort} ${panel.descending}`}>
          <table class="gt-table" role="grid" aria-multiselectable>
            <Head {...panel} />
            <Rows {...panel} />
          </table>
        </div>
      )}
    </Pane>
  );
}

function Pager({ page, has_earlier, has_later }: ListPanel) {
  const { ask } = useLink();
  if (!page) return null;
  return (
    <span class="gt-pager">
      <button class="gt-quiet" aria-label="Previous rows" disabled={!has_earlier} onClick={() => ask("tree.turn", { pages: -1 })}>
        ‹
      </button>
      {page}
      <button class="gt-quiet" aria-label="Next rows" disabled={!has_later} onClick={() => ask("tree.turn", { pages: 1 })}>
        ›
      </button>
    </span>
  );
}

/** The two opposite directions of which one is in view. */
function usePair(): Direction[] {
  const { side, directions } = usePanel<TreePanel>("tree")!;
  return directions.slice(side & ~1, (side & ~1) + 2);
}

function Head({ kind, sort, descending }: ListPanel) {
  const { ask } = useLink();
  const [{ sides, comparison }, pair] = [useSetup(), usePair()];
  const byGroup = kind === "findings" && sides.length > 2;
  const of = kind === "findings" ? "the finding's parent" : "all pre-gated cells";
  const scores = [
    ["enrichment", "E", HELP.enrichment],
    ["entropy", "H", HELP.entropy],
  ];
  const means = byGroup
    ? [
        ["group", "Group", "The group that stands out most from the rest."],
        ["case", "in it", `The mean percentage of ${of} in that group.`],
        ["control", "rest", `The mean percentage of ${of} in all other groups.`],
      ]
    : pair.map(({ samples, group, is_rest }, at) => [
        at ? "control" : "case",
        is_rest ? "rest" : comparison.kind === "groups" ? samples : samples.split(" ")[0],
        `The mean percentage of ${of} in ${samples}.`,
        is_rest ? NEUTRAL : groupColour(group, sides.length),
      ]);
  const columns = [
    ["score", ...FIRST_COLUMNS[kind]],
    ...means,
    ...(kind === "findings" ? [] : scores),
    ["p", "adj. p", HELP.p],
  ];
  return (
    <thead>
      <tr>
        {columns.map(([by, text, tip, color]) => (
          <th
            aria-sort={kind === "table" && by === sort ? (descending ? "descending" : "ascending") : undefined}
            style={{ color }}
          >
            {kind === "table" ? (
              <button class="gt-sorter" data-tip={tip} onClick={() => ask("tree.sort", { by })}>
                {text}
              </button>
            ) : (
              <Term tip={tip}>{text}</Term>
            )}
          </th>
        ))}
      </tr>
    </thead>
  );
}

function Rows({ kind, rows, stale }: ListPanel) {
  const { ask } = useLink();
  const { sides } = useSetup();
  const { selected, directions } = usePanel<TreePanel>("tree")!;
  const findings = kind === "findings";
  const byGroup = findings && sides.length > 2;
  const isTested = rows.some((row) => !isNaN(parseFloat(row.p)));
  const colourOf = (row: Row) => groupColour(directions[row.side!].group, sides.length);
  return (
    <tbody>
      {!rows.length && !(findings && stale) && (
        <tr>
          <td colSpan={6} class="gt-hint">
            {findings ? "Nothing stands out." : "None at these limits."}
          </td>
        </tr>
      )}
      {findings && isTested && !rows.some((row) => row.significant) && (
        <tr>
          <td colSpan={6} class="gt-hint">
            Nothing is significant. These are only leads.
          </td>
        </tr>
      )}
      {rows.map((row, index) => (
        <tr
          key={index}
          {...pressable((add) => ask("tree.select", { gates: [row.pick], add }))}
          tabindex={index ? -1 : 0}
          aria-selected={selected.includes(row.key)}
        >
          <td title={row.tip ?? row.label}>
            {findings ? <Rank number={index + 1} side={row.side!} direction={directions[row.side!]} /> : row.importance && <Importance {...row} colour={colourOf(row)} />}
            {row.label}
            {row.mostly && <small>{row.mostly}</small>}
          </td>
          {byGroup && (
            <td class="gt-which" style={{ color: colourOf(row) }} title={sides[directions[row.side!].group]}>
              {sides[directions[row.side!].group]}
            </td>
          )}
          {row.percent.map((text, side) => (
            <td style={{ color: findings && side === (byGroup ? 0 : row.side) ? colourOf(row) : undefined }}>{text}</td>
          ))}
          {!findings && <td>{row.enrichment}</td>}
          {!findings && <td>{row.entropy}</td>}
          <td class={row.significant ? "gt-significant" : "gt-chance"} data-tip={row.p_tip}>
            {row.p}
            {row.p_tip && "†"}
          </td>
        </tr>
      ))}
    </tbody>
  );
}

function Rank({ number, side, direction }: { number: number; side: number; direction: Direction }) {
  const { sides, comparison } = useSetup();
  const isPair = comparison.kind === "groups" && sides.length === 2;
  const text = isPair ? `Higher in ${direction.name}` : direction.claim[0].toUpperCase() + direction.claim.slice(1);
  const isDown = sides.length > 2 ? direction.is_rest : side > 0;
  return (
    <>
      <span class="gt-rank">{number}</span>
      <span class="gt-direction" role="img" aria-label={text} data-tip={text} style={{ color: groupColour(direction.group, sides.length) }}>
        {isDown ? "▼" : "▲"}
      </span>
    </>
  );
}

function Importance({ importance, share, colour }: Row & { colour: string }) {
  return (
    <span class="gt-share" data-tip={`Importance ${importance}`}>
      <i style={{ width: `${100 * share!}%`, background: colour }} />
    </span>
  );
}
