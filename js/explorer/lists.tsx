/** The findings, the table and the forest's importances, each of which selects nodes; and the status line. */
import { Fragment } from "preact";
import { useEffect } from "preact/hooks";
import { groupColour } from "../colour";
import { Icon, Menu, Pane, Select, Tabs, Term } from "../controls";
import { count, fixed, pValue, percent } from "../format";
import { pressable } from "../hooks";
import { useLink, usePanel, useTrait } from "../link";
import { ALPHA, HELP } from "./help";
import { Overlap, type OverlapList } from "./overlap";
import { type Facts, idOf, useSetup, useShown } from "./types";

type Row = Facts & { variants?: number; importance?: number };
interface ListPanel extends OverlapList {
  kind: string;
  stale: boolean;
  unsettled: boolean;
  offered: boolean;
  caveats: string[];
  notes: string[];
  sides: Row[][];
  rows: Row[];
  total: number;
  start: number;
  sort: string;
  descending: boolean;
}

const PAUSE_MS = 400;
const KINDS: [string, string][] = [
  ["findings", "Findings"],
  ["table", "Table"],
  ["overlap", "Overlap"],
  ["forest", "Forest"],
];

/** Asks for the slow work once the user has paused. It is a component so that nothing else follows the requests. */
export function Settler() {
  const link = useLink();
  const unsettled = usePanel<ListPanel>("list")?.unsettled;
  const [requests, answered, error] = ["requests", "answered", "error"].map(useTrait);
  useEffect(() => {
    if (!unsettled || error || link.open().length) return;
    const timer = setTimeout(() => link.ask("tree.settle"), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [unsettled, requests, answered, error]);
  return null;
}

export function Lists() {
  const { ask } = useLink();
  const { sides } = useSetup();
  const panel = usePanel<ListPanel>("list");
  if (!panel) return null;
  const { kind, start, total } = panel;
  const pager = kind === "table" && total > 0 && (
    <span class="gt-pager">
      <button
        class="gt-quiet"
        aria-label="Previous rows"
        disabled={!start}
        onClick={() => ask("tree.turn", { pages: -1 })}
      >
        ‹
      </button>
      {count(start + 1)}–{count(start + panel.rows.length)} of {count(total)}
      <button
        class="gt-quiet"
        aria-label="Next rows"
        disabled={start + panel.rows.length >= total}
        onClick={() => ask("tree.turn", { pages: 1 })}
      >
        ›
      </button>
    </span>
  );
  return (
    <Pane
      class={`gt-lists ${panel.stale ? "gt-stale" : ""}`}
      title={
        <Tabs
          class="gt-tabs"
          label="Lists"
          value={kind}
          options={KINDS}
          onChange={(kind) => ask("tree.list", { kind })}
        />
      }
      tools={pager}
    >
      {kind === "overlap" ? (
        <Overlap {...panel} />
      ) : (
        <div class="gt-scroll" key={`${kind} ${start} ${panel.sort} ${panel.descending}`}>
          <table class="gt-table" role="grid" aria-multiselectable>
            <Head {...panel} />
            <tbody>
              {kind !== "findings" && <Rows rows={panel.rows} />}
              {kind === "findings" &&
                panel.sides.map((rows, side) => (
                  <Fragment key={side}>
                    {side > 0 && <Divider text={`Higher in ${sides[side]}`} />}
                    <Rows rows={rows} numbered={!side} />
                  </Fragment>
                ))}
            </tbody>
          </table>
        </div>
      )}
    </Pane>
  );
}

const Divider = ({ text }: { text: string }) => (
  <tr class="gt-divider" tabindex={-1}>
    <th colSpan={6}>{text}</th>
  </tr>
);

function Head({ kind, sort, descending }: ListPanel) {
  const { ask } = useLink();
  const { sides } = useSetup();
  const first: Record<string, string[]> = {
    findings: [
      `Higher in ${sides[0]}`,
      "Distinct findings, strongest first. Each stands for the gates that hold much the same cells.",
    ],
    table: ["Gate", "Best score first. The score adds up enrichment, clean separation and size."],
    forest: [
      "Gate, by importance",
      "How much a random forest relies on each gate to tell the samples' groups apart. It ranks gates and does not test them.",
    ],
  };
  const columns = [
    ["score", ...first[kind]],
    ["case", sides[0], `The mean percentage in ${sides[0]}.`],
    ["control", sides[1], `The mean percentage in ${sides[1]}.`],
    ["enrichment", "E", HELP.enrichment],
    ["entropy", "H", HELP.entropy],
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

function Rows({ rows, numbered }: { rows: Row[]; numbered?: boolean }) {
  const shown = useShown();
  const { ask } = useLink();
  const selected = useSetup().selected.map(idOf);
  if (!rows.length)
    return (
      <tr>
        <td colSpan={6} class="gt-hint">
          None at these limits.
        </td>
      </tr>
    );
  return (
    <>
      {rows.map((row, index) => (
        <tr
          key={row.gate}
          {...pressable((add) => ask("tree.select", { routes: [row.route], add }))}
          tabindex={index ? -1 : 0}
          aria-selected={selected.includes(idOf(row.route))}
        >
          <td title={shown(row.gate)}>
            {numbered && <span class="gt-rank">{index + 1}</span>}
            {row.importance !== undefined && (
              <span class="gt-share" data-tip={`Importance ${fixed(row.importance, 3)}`}>
                <i
                  style={{
                    width: `${(100 * row.importance) / (rows[0].importance || 1)}%`,
                    background: groupColour(+((row.enrichment ?? 0) < 0)),
                  }}
                />
              </span>
            )}
            {shown(row.gate)}
            {!!row.variants && <small data-tip={HELP.variants}>+{count(row.variants)}</small>}
          </td>
          <td>{percent(row.percent[0])}</td>
          <td>{percent(row.percent[1])}</td>
          <td>{fixed(row.enrichment, 1)}</td>
          <td>{fixed(row.entropy)}</td>
          <td class={row.p !== null && row.p < ALPHA ? "gt-significant" : "gt-chance"}>{pValue(row.p)}</td>
        </tr>
      ))}
    </>
  );
}

export function Status() {
  const { ask } = useLink();
  const { tuned, within, columns } = useSetup();
  const panel = usePanel<ListPanel>("list");
  if (!panel) return null;
  const designs: [string | null, string][] = [
    ["auto", "what the sheet suggests"],
    [null, "nothing"],
    ...columns.filter((name) => name.toLowerCase() !== "group").map((name): [string, string] => [name, name]),
  ];
  const [caveat] = panel.caveats;
  return (
    <footer class="gt-status">
      {tuned && (
        <span class="gt-warning gt-exploratory">
          <Icon name="warning" />
          <Term tip={HELP.exploratory}>Tuned with the groups in view: p-values are exploratory</Term>
        </span>
      )}
      {panel.offered && <button onClick={() => ask("tree.settle", { asked: true })}>Compute adjusted p</button>}
      <span class={`gt-note ${caveat ? "gt-warning" : ""}`} data-tip={[...panel.caveats, ...panel.notes].join("\n\n")}>
        {caveat && <Icon name="warning" />}
        <span>{caveat ?? panel.notes[0]}</span>
      </span>
      <Menu right class="gt-quiet" label="Test and notes">
        {() => (
          <div class="gt-notes">
            <label>
              Pair or block samples by
              <Select
                label="Pair or block samples by"
                value={within}
                options={designs}
                onChange={(within) => ask("within", { within })}
              />
            </label>
            {[...panel.caveats, ...panel.notes].map((note) => (
              <p>{note}</p>
            ))}
          </div>
        )}
      </Menu>
    </footer>
  );
}
