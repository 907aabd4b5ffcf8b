/** Pre-gating: the chain of gates, beside density plots of the case and the control. */
import { useEffect, useState } from "preact/hooks";
import type { Scale } from "../axis";
import { type Palette, groupColour } from "../colour";
import { Field, IconButton, Pane, Percents, Select, Tabs } from "../controls";
import { Density, PLOT_MARGIN, type Point } from "../density";
import { percent } from "../format";
import { Handle } from "../handle";
import { BINS } from "../histogram";
import { pressable, useAhead, useSize } from "../hooks";
import { bytes, useLink, usePanel, useTrait } from "../link";
import { Shape, Sketchpad } from "./drawing";
import { type Cut, type Percent, useSetup, useShown } from "./types";

interface Gating {
  fixed: string[];
  steps: { name: string; drawn: boolean; percent: Percent }[];
  level: number;
  channels: string[];
  lines: (Cut & { free: boolean })[];
  quadrants: { gate: string; percent: Percent }[];
  shape: Point[] | null;
  approximate: boolean;
}
interface Picture {
  labels: string[];
  scales: Scale[];
  shades: DataView;
}

const HINTS: Record<string, string> = {
  Polygon: "Click each corner of the gate, then the first one again.",
  Rectangle: "Drag across the cells to keep. A side on the edge stays open.",
  Quadrants: "Drag a line to move its threshold. Click a corner's label to keep that quadrant.",
};

export function GatesTab() {
  const shown = useShown();
  const { ask } = useLink();
  const gating = usePanel<Gating>("gating");
  const picture = usePanel<Picture>("density");
  const [chosen, setTool] = useState<string>();
  if (!gating || !picture) return <div class="gt-page" />;
  const { steps, level, lines, shape } = gating;
  const edited = steps.at(level);
  const tool = edited ? "Quadrants" : (chosen ?? (lines.some((line) => line.free) ? "Polygon" : "Quadrants"));
  const [x, y] = picture.labels;
  const axis = (label: string, at: number) => (
    <label>
      {label}
      <Select
        label={`${label} axis`}
        value={picture.labels[at]}
        options={gating.channels}
        onChange={(name) => ask("gates.plot", at ? { x, y: name } : { x: name, y })}
      />
      {tool === "Quadrants" && !shape && (
        <Field
          class="gt-number"
          label={`${lines[at].marker} line`}
          value={lines[at].text}
          onEnter={(text) =>
            lines[at].free
              ? ask("gates.line", { name: lines[at].marker, text })
              : ask("thresholds.type", { marker: lines[at].marker, text, level })
          }
        />
      )}
    </label>
  );
  return (
    <div class="gt-page gt-gates-tab">
      <Chain {...gating} />
      <Pane
        class="gt-plots-pane"
        title={shown(steps[level - 1]?.name ?? gating.fixed.at(-1) ?? "All events")}
        tools={
          edited ? (
            <button class="gt-primary" onClick={() => ask("gates.edit", { index: null })}>
              {level + 1 < steps.length ? "Done" : `Go inside ${shown(edited.name)}`}
            </button>
          ) : (
            <Tabs label="Tool" value={tool} options={Object.keys(HINTS)} onChange={setTool} />
          )
        }
      >
        <div class="gt-axes">
          {axis("X", 0)}
          <IconButton icon="swap" label="Swap the axes" onClick={() => ask("gates.plot", { x: y, y: x })} />
          {axis("Y", 1)}
        </div>
        <Plots {...gating} {...picture} tool={tool} />
        <footer class="gt-hint">
          {shape ? "Drag the gate or its corners. Name it in the list. Double-click it to go inside." : HINTS[tool]}
        </footer>
      </Pane>
    </div>
  );
}

function Chain({ fixed, steps, level, approximate }: Gating) {
  const shown = useShown();
  const { ask } = useLink();
  return (
    <Pane
      class="gt-chain"
      title={
        <>
          Pre-gates <span>% of parent</span>
        </>
      }
    >
      <ol class="gt-scroll">
        {["All events", ...fixed].map((name) => (
          <li class="gt-hint">{shown(name)}</li>
        ))}
        {steps.map((step, index) => (
          <li aria-current={index === level}>
            <div>
              {step.drawn && index === level ? (
                <Field label="Gate name" value={step.name} onEnter={(name) => ask("gates.rename", { index, name })} />
              ) : (
                <button
                  class="gt-quiet"
                  data-tip="Show or adjust this gate."
                  onClick={() => ask("gates.edit", { index })}
                >
                  <span>{shown(step.name)}</span>
                </button>
              )}
              <IconButton icon="close" label={`Remove ${step.name}`} onClick={() => ask("gates.remove", { index })} />
            </div>
            <Percents values={step.percent} about={approximate} />
          </li>
        ))}
        <li class="gt-next" aria-current={level === steps.length}>
          <Field
            label="Type a gate"
            placeholder="Draw or type a gate"
            value=""
            onEnter={(text) => ask("gates.write", { text })}
          />
        </li>
      </ol>
      <footer>
        <button onClick={() => ask("show", { tab: "thresholds" })}>Next: check thresholds</button>
      </footer>
    </Pane>
  );
}

function Plots(props: Gating & Picture & { tool: string }) {
  const { ask } = useLink();
  const { sides } = useSetup();
  const palette = useTrait<Palette>("palette");
  const [frame, width, height] = useSize();
  const { tool, labels, level } = props;
  const draw = (places: Point[], done: boolean) => (done ? ask("gates.draw", { places }) : undefined);
  const [shape, reshape] = useAhead<Point[] | null>(props.shape, (places, done) => draw(places!, done));
  const [draft, setDraft] = useState<Point[]>([]);
  useEffect(() => setDraft([]), [tool, level, ...labels]);
  const { left, right, top, bottom } = PLOT_MARGIN;
  const size = Math.floor(Math.min((width - 12) / sides.length - left - right, height - top - bottom - 28, 460));
  return (
    <div class="gt-plots" ref={frame}>
      {size > 0 &&
        sides.map((name, side) => (
          <figure>
            <figcaption style={{ color: groupColour(side, sides.length) }}>
              {name}
              {props.shape && (
                <span>
                  {props.approximate && "≈"}
                  {percent(props.steps[level].percent[side])} in the gate
                </span>
              )}
            </figcaption>
            <Density
              shades={bytes(props.shades).subarray(side * BINS ** 2, (side + 1) * BINS ** 2)}
              colours={palette.density}
              scales={props.scales}
              {...{ labels, size }}
            >
              {shape ? (
                <Shape
                  points={shape}
                  size={size}
                  onReshape={reshape}
                  onEnter={() => ask("gates.edit", { index: null })}
                />
              ) : tool === "Quadrants" ? (
                <Quadrants {...props} {...{ side, size }} />
              ) : (
                <Sketchpad
                  polygon={tool === "Polygon"}
                  {...{ size, draft }}
                  onDraft={(points, done) => (done ? (setDraft([]), reshape(points, true)) : setDraft(points))}
                />
              )}
            </Density>
          </figure>
        ))}
    </div>
  );
}

function Quadrants({ lines, quadrants, level, approximate, side, size }: Gating & { side: number; size: number }) {
  const shown = useShown();
  const { ask, drag } = useLink();
  return (
    <>
      {lines.map(({ marker, free, place, text, estimated }, at) => (
        <Handle
          label={`${marker} ${free ? "line" : "threshold"}`}
          {...{ text, place }}
          length={size}
          reach={size}
          vertical={at > 0}
          dashed={estimated}
          onMove={(place, done) =>
            free
              ? drag("gates.line", { name: marker, place }, done)
              : drag("thresholds.move", { marker, place, level }, done)
          }
        />
      ))}
      {quadrants.map(({ gate, percent: values }, at) => (
        <g
          {...pressable(() => ask("gates.write", { text: gate, replacing: true }))}
          class="gt-quadrant"
          role="button"
          aria-label={`Keep ${gate}`}
          data-tip={`${shown(gate)}\nClick to keep only these cells.`}
          transform={`translate(${at % 2 ? size - 33 : 33},${at > 1 ? 15 - size : -15})`}
        >
          <rect x={-27} y={-9} width={54} height={18} rx={4} />
          <text y={4}>
            {approximate && "≈"}
            {percent(values[side])}
          </text>
        </g>
      ))}
    </>
  );
}
