/** The findings, the table and the forest's importances, each of which selects gates. */
import { groupColour } from "../colour";
import { Pane, Tabs, Term } from "../controls";
import { useSetup } from "../editor";
import { pressable } from "../hooks";
import { useLink, usePanel } from "../link";
import type { TreePanel } from "./gating_tree";
import { HELP } from "./help";
import { Overlap, type OverlapList } from "./overlap";
import type { StatusPanel } from "./status";
import type { GateRow } from "./types";

/** `side` is the group that has more. A finding has a `tip` and what its cells `mostly` are; a forest's gate its `importance`. */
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
  findings: ["Strongest first", "Distinct findings in both directions. Each stands for the gates that show the same difference."],
  table: ["Gate", "Best score first. The score adds up enrichment, clean separation and size."],
  forest: [
    "Gate, by importance",
    "How much a random forest relies on each gate to tell the samples' groups apart. It ranks gates and does not test them.",
  ],
};

export function Lists() {
  const { ask } = useLink();
  const panel = usePanel<ListPanel>("list");
  if (!panel) return null;
  const { kind } = panel;
  const onChange = (kind: string) => ask("tree.list", { kind });
  return (
    <Pane
      class={`gt-lists gt-list-${kind} ${panel.stale ? "gt-stale" : ""}`}
      picture={kind}
      title={<Tabs class="gt-tabs" label="Lists" value={kind} options={KINDS} onChange={onChange} />}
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

function Head({ kind, sort, descending }: ListPanel) {
  const { ask } = useLink();
  const { sides } = useSetup();
  const of = kind === "findings" ? "the finding's parent" : "all pre-gated cells";
  const scores = [
    ["enrichment", "E", HELP.enrichment],
    ["entropy", "H", HELP.entropy],
  ];
  const columns = [
    ["score", ...FIRST_COLUMNS[kind]],
    ["case", sides[0], `The mean percentage of ${of} in ${sides[0]}.`],
    ["control", sides[1], `The mean percentage of ${of} in ${sides[1]}.`],
    ...(kind === "findings" ? [] : scores),
    ["p", "adj. p", HELP.p],
  ];
  return (
    <thead>
      <tr>
        {columns.map(([by, text, tip], index) => (
          <th
            aria-sort={kind === "table" && by === sort ? (descending ? "descending" : "ascending") : undefined}
            style={{ color: index === 1 || index === 2 ? groupColour(index - 1) : undefined }}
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
  const selected = usePanel<TreePanel>("tree")?.selected ?? [];
  const findings = kind === "findings";
  return (
    <tbody>
      {!rows.length && !(findings && stale) && (
        <tr>
          <td colSpan={findings ? 4 : 6} class="gt-hint">
            {findings ? "Nothing stands out." : "None at these limits."}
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
            {findings ? <Rank number={index + 1} side={row.side!} /> : row.importance && <Importance {...row} />}
            {row.label}
            {row.mostly && <small>{row.mostly}</small>}
          </td>
          {row.percent.map((text, side) => (
            <td style={{ color: findings && side === row.side ? groupColour(side) : undefined }}>{text}</td>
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

function Rank({ number, side }: { number: number; side: number }) {
  const text = `Higher in ${useSetup().sides[side]}`;
  return (
    <>
      <span class="gt-rank">{number}</span>
      <span class="gt-direction" role="img" aria-label={text} data-tip={text} style={{ color: groupColour(side) }}>
        {side ? "▼" : "▲"}
      </span>
    </>
  );
}

function Importance({ importance, share, side }: Row) {
  return (
    <span class="gt-share" data-tip={`Importance ${importance}`}>
      <i style={{ width: `${100 * share!}%`, background: groupColour(side!) }} />
    </span>
  );
}
