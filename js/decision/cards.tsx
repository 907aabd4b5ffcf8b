/** The annotated tree: a card for each node. */
import { Pane } from "../controls";
import { useLink } from "../link";
import { textWidth } from "../text";
import { Tree, type TreeNode } from "../tree";
import type { Card, Cards } from "./types";

const [LINE, PAD] = [13, 8];
const heightOf = (lines: number) => 22 + LINE * lines;
const widthOf = (card: Card) =>
  2 * PAD + Math.max(textWidth(card.title, "600 12px"), ...card.lines.map((line) => textWidth(line)));
const HINTS = {
  split: "Click to see the cells on each side.",
  folded: "Click + to open this branch.",
  leaf: "Click to select it. Hold Shift to select several.",
};

/** The tree is fitted to its pane again when `layout` changes. */
export function CardTree({ panel, layout }: { panel: Cards; layout: string }) {
  const { ask } = useLink();
  const { cards, selected, condition } = panel;
  const split = condition ? null : panel.split;
  const fold = (node: number, folded: boolean) => ask("fold", { node, folded, condition });
  const leafWidth = Math.max(...cards.filter((card) => card.kind === "leaf").map(widthOf));
  const nodes = cards.map((card): TreeNode => {
    const lead = card.branch ? textWidth(card.branch) + 10 : 0;
    const width = card.kind === "leaf" ? leafWidth : widthOf(card) + 4; // room for the fold button
    return {
      id: String(card.node),
      parent: card.parent < 0 ? null : String(cards[card.parent].node),
      lane: card.lane,
      label: "",
      detail: "",
      radius: 0,
      tip: `${card.gate}\n${condition && card.kind === "split" ? "" : HINTS[card.kind]}`,
      hidden: card.kind === "folded" ? "more" : undefined,
      selected: selected.includes(card.node),
      body: {
        width: lead + width + 4,
        height: heightOf(card.lines.length) + 7,
        content: <Face {...{ card, lead, width, fold }} shown={card.node === split} />,
      },
    };
  });
  return (
    <Pane
      class="gt-cards"
      picture={condition ? `${condition} tree` : "tree"}
      title={
        <b class={panel.chance ? "gt-by-chance" : ""} title={panel.summary}>
          {condition && `${condition}: `}
          {panel.summary}
        </b>
      }
      tools={!panel.chance && <button onClick={() => ask("select_positive", { condition })}>Select positive leaves</button>}
    >
      <Tree
        nodes={nodes}
        layout={layout}
        leastScale={0.45}
        onSelect={(id, add) => ask("press", { node: id === null ? null : +id, add, condition })}
        onReveal={(id) => fold(+id, false)}
        onFold={(id) => fold(+id, true)}
      />
      <footer class="gt-hint">{panel.caption.join(" ")}</footer>
    </Pane>
  );
}

function Face(props: { card: Card; lead: number; width: number; shown: boolean; fold(node: number, folded: boolean): void }) {
  const { card, lead, width } = props;
  const [height, open] = [heightOf(card.lines.length), card.kind === "split"];
  return (
    <g class={`gt-face gt-face-${card.kind} ${props.shown ? "gt-shown" : ""}`} style={{ "--gt-own": card.colour }}>
      <path class="gt-link" d={`M0,0h${lead}`} />
      <text class="gt-line" x={lead - 6} y={-4} text-anchor="end">
        {card.branch}
      </text>
      <g transform={`translate(${lead},${-height / 2})`}>
        <rect class="gt-halo" x={-3} y={-3} width={width + 6} height={height + 6} rx={7} />
        <rect class="gt-plate" width={width} height={height} rx={4} />
        <text class="gt-heading" x={PAD} y={15}>
          {card.title}
        </text>
        {card.lines.map((line, index) => (
          <text class="gt-line" x={PAD} y={15 + LINE * (index + 1)}>
            {line}
          </text>
        ))}
      </g>
      {card.kind !== "leaf" && (
        <g
          class="gt-toggle"
          role="button"
          aria-label={`${open ? "Fold" : "Open"} ${card.title}`}
          transform={`translate(${lead + width},0)`}
          onClick={(event) => (event.stopPropagation(), props.fold(card.node, open))}
        >
          <circle r={6.5} />
          <path d={open ? "M-3,0h6" : "M-3,0h6M0,-3v6"} />
        </g>
      )}
    </g>
  );
}
