/** The overlap heatmap: which of the best nodes hold the same cells. */
import { useMemo, useState } from "preact/hooks";
import { Raster } from "../density";
import { pressable, useSize } from "../hooks";
import { bytes, useLink, usePanel } from "../link";
import type { TreePanel } from "./gating_tree";
import type { GateRow } from "./types";

/** `shared` has a whole percentage for each pair of rows. */
export interface OverlapList {
  rows: Pick<GateRow, "key" | "pick" | "label">[];
  clusters: number[];
  leads: boolean[];
  shared: DataView;
}

const COLOURS = ["#f1f4f8", "#a9c3de", "#4c7fb8", "#17356b"];

export function Overlap({ rows, clusters, leads, shared }: OverlapList) {
  const { ask } = useLink();
  const selected = usePanel<TreePanel>("tree")?.selected ?? [];
  const [frame, , height] = useSize();
  const [pointed, point] = useState<[number, number] | null>(null);
  const [size, total] = [Math.max(0, height - 12), rows.length];
  const [values, cell] = [bytes(shared), size / total];
  // A raster's y runs upward, and the rows here downward.
  const shades = useMemo(
    () => values.map((_, at) => 2.55 * values[at - (at % total) + total - 1 - (at % total)]),
    [shared],
  );
  const select = (index: number, add: boolean) => ask("tree.select", { gates: [rows[index].pick], add });
  const name = (index: number) => rows[index].label;
  const under = (event: MouseEvent) =>
    [event.offsetY, event.offsetX].map((pixels) => Math.max(0, Math.min(total - 1, Math.floor(pixels / cell)))) as [
      number,
      number,
    ];
  const leading = rows.map((_, index) => index).filter((index) => leads[index]);
  return (
    <div class="gt-overlap" ref={frame}>
      {!total && <p class="gt-empty">No node passes the pruning limits.</p>}
      {total > 0 && (
        <div class="gt-heatmap">
          <Raster
            values={shades}
            colours={COLOURS}
            style={{ width: `${size}px`, height: `${size}px`, background: COLOURS[0] }}
          />
          <svg
            width={size}
            height={size}
            role="img"
            aria-label="Overlap heatmap"
            onPointerMove={(event) => point(under(event))}
            onPointerLeave={() => point(null)}
            onClick={(event) => select(under(event)[0], event.shiftKey || event.ctrlKey || event.metaKey)}
          >
            {leading.map((lead) => {
              const [first, last] = [clusters.indexOf(clusters[lead]), clusters.lastIndexOf(clusters[lead]) + 1];
              return (
                <rect
                  class="gt-cluster"
                  x={first * cell}
                  y={first * cell}
                  width={(last - first) * cell}
                  height={(last - first) * cell}
                />
              );
            })}
            {rows.map(
              (row, index) =>
                selected.includes(row.key) && (
                  <rect class="gt-chosen" y={index * cell} width={size} height={cell} />
                ),
            )}
          </svg>
        </div>
      )}
      {pointed && pointed.every((index) => index < total) ? (
        <p>
          Of the cells in either <b>{name(pointed[0])}</b> or {name(pointed[1])}, {values[pointed[0] * total + pointed[1]]}% are
          in both.
          <br />
          <span class="gt-hint">Click to select the first.</span>
        </p>
      ) : (
        <ul role="listbox" aria-label="The best node of each cluster">
          {total > 0 && <li class="gt-hint">Clusters of the best {total} nodes</li>}
          {leading.map((index) => (
            <li
              {...pressable((add) => select(index, add))}
              role="option"
              aria-selected={selected.includes(rows[index].key)}
            >
              {name(index)} <small>{clusters.filter((cluster) => cluster === clusters[index]).length}</small>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
