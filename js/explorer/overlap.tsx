/** The overlap heatmap: which of the best nodes hold the same cells. */
import { useState } from "preact/hooks";
import { Raster } from "../density";
import { pressable, useSize } from "../hooks";
import { bytes, useLink } from "../link";
import { type Route, idOf, useSetup, useShown } from "./types";

export interface OverlapList {
  routes: Route[];
  clusters: number[];
  leads: boolean[];
  shared: DataView;
}

const COLOURS = ["#f1f4f8", "#a9c3de", "#4c7fb8", "#17356b"];

export function Overlap({ routes, clusters, leads, shared }: OverlapList) {
  const shown = useShown();
  const { ask } = useLink();
  const selected = useSetup().selected.map(idOf);
  const [frame, , height] = useSize();
  const [pointed, point] = useState<[number, number] | null>(null);
  const [size, total] = [Math.max(0, height - 12), routes.length];
  const [values, cell] = [bytes(shared), size / total];
  const select = (index: number, add: boolean) => ask("tree.select", { routes: [routes[index]], add });
  const name = (index: number) => shown(routes[index].join(" "));
  const under = (event: MouseEvent) =>
    [event.offsetY, event.offsetX].map((pixels) => Math.max(0, Math.min(total - 1, Math.floor(pixels / cell)))) as [
      number,
      number,
    ];
  const leading = routes.map((_, index) => index).filter((index) => leads[index]);
  return (
    <div class="gt-overlap" ref={frame}>
      {!total && <p class="gt-empty">No node passes the pruning limits.</p>}
      {total > 0 && (
        <div class="gt-heatmap">
          <Raster
            values={values}
            colours={COLOURS}
            style={{ width: `${size}px`, height: `${size}px`, transform: "scaleY(-1)", background: COLOURS[0] }}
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
            {routes.map(
              (route, index) =>
                selected.includes(idOf(route)) && (
                  <rect class="gt-chosen" y={index * cell} width={size} height={cell} />
                ),
            )}
          </svg>
        </div>
      )}
      {pointed && pointed.every((index) => index < total) ? (
        <p>
          <b>{name(pointed[0])}</b> shares {Math.round(values[pointed[0] * total + pointed[1]] / 2.55)}% of cells with{" "}
          {name(pointed[1])}.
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
              aria-selected={selected.includes(idOf(routes[index]))}
            >
              {name(index)} <small>{clusters.filter((cluster) => cluster === clusters[index]).length}</small>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
