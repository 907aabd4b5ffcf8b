/** The good trees by size and G-mean, and the scores of the one in view. */
import { Axis, type Scale } from "../axis";
import { Pane, Term } from "../controls";
import type { Point } from "../density";
import { useSize } from "../hooks";
import { useLink, usePanel } from "../link";
import type { Search } from "./types";

interface GoodPanel {
  scales: Scale[];
  good: Point[];
  others: Point[];
  place: number;
  title: string;
  scores: Record<string, string>;
  held_out: string;
  each_held_out: string[];
}

const [LEFT, TOP, RIGHT, BOTTOM] = [52, 6, 12, 34];
const SCORES = [
  ["g_mean", "G-mean", "The geometric mean of sensitivity and specificity, cross-validated."],
  ["auc", "AUC", "The area under the ROC curve: 0.5 is chance and 1 is perfect."],
  ["f_mean", "F-mean", "The geometric mean of both classes' F-measures. False positives lower it."],
  ["sensitivity", "Sensitivity", "The share of positive cells that are called positive."],
  ["specificity", "Specificity", "The share of negative cells that are called negative."],
];
const HELD_OUT = "The G-mean in each sample when the tree learns from the other samples.";

export function GoodTrees({ population }: Search) {
  const { ask } = useLink();
  const panel = usePanel<GoodPanel>("good");
  if (!panel) return null;
  const { place, held_out } = panel;
  const open = (place: number) => ask("tree", { population, place });
  return (
    <Pane
      class="gt-good"
      picture="good trees"
      title={panel.title}
      tools={
        <>
          <button aria-label="Previous tree" disabled={!place} onClick={() => open(place - 1)}>‹</button>
          <button aria-label="Next tree" disabled={place + 1 >= panel.good.length} onClick={() => open(place + 1)}>›</button>
        </>
      }
    >
      <Scatter {...panel} open={open} />
      <table class="gt-table">
        {SCORES.map(([name, label, tip]) => (
          <tr>
            <td><Term tip={tip}>{label}</Term></td>
            <td>{panel.scores[name]}</td>
          </tr>
        ))}
        {held_out && (
          <tr>
            <td><Term tip={[HELD_OUT, ...panel.each_held_out].join("\n")}>Samples left out</Term></td>
            <td>{held_out}</td>
          </tr>
        )}
      </table>
    </Pane>
  );
}

function Scatter({ scales, good, others, place, open }: GoodPanel & { open(place: number): void }) {
  const [frame, outer, tall] = useSize();
  const [width, height] = [Math.max(1, outer - LEFT - RIGHT), Math.max(1, tall - TOP - BOTTOM)];
  const dots = (points: Point[]) => points.map(([x, y]) => `M${x * width},${-y * height}h0`).join("");
  function pick(event: MouseEvent) {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    const distances = good.map(([x, y]) => Math.hypot(box.left + x * width - event.clientX, box.bottom - y * height - event.clientY));
    if (good.length) open(distances.indexOf(Math.min(...distances)));
  }
  return (
    <div class="gt-scatter" ref={frame}>
      <svg width={outer} height={tall} role="img" aria-label="Leaves against G-mean">
        <g transform={`translate(${LEFT},${TOP + height})`}>
          <path class="gt-others" d={dots(others)} />
          <path class="gt-goods" d={dots(good)} />
          {good[place] && <circle class="gt-in-view" cx={good[place][0] * width} cy={-good[place][1] * height} r={6} />}
          <Axis scale={scales[0]} length={width} />
          <Axis scale={scales[1]} length={height} vertical />
          <text class="gt-label" x={width / 2} y={28}>Leaves</text>
          <text class="gt-label" transform={`translate(${14 - LEFT},${-height / 2}) rotate(-90)`}>G-mean</text>
          <rect class="gt-target" y={-height} width={width} height={height} onClick={pick} />
        </g>
      </svg>
    </div>
  );
}
