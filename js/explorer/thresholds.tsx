/** Every threshold in one grid, beside one marker's samples as offset overlays. */
import { useState } from "preact/hooks";
import type { Scale } from "../axis";
import { groupColour } from "../colour";
import { Field, Icon, IconButton, Key, Pane, Select, Tabs } from "../controls";
import { useSetup } from "../editor";
import { Handle } from "../handle";
import { type Curve, Histogram, MARGIN, lift, row } from "../histogram";
import { useSize } from "../hooks";
import { bytes, useLink, usePanel } from "../link";
import { Card, Grid, SampleCuts } from "./card";
import type { Cut } from "./types";

/** `parent` is set for a marker that a pre-gate cuts. `differs_by` is the column that its thresholds follow. */
interface Marker {
  name: string;
  label: string;
  cuts: Cut[];
  parent: string;
  differs_by: string;
}
interface Overlays {
  groups: DataView;
  samples: DataView;
  scales: Scale[];
  names: string[];
  sides: number[];
}
type Ridge = Curve & { name: string; index: number };
const [NAMES_WIDTH, VALUE_WIDTH] = [108, 58];

export function ThresholdsTab() {
  const { sides } = useSetup();
  const review = usePanel<{ cards: Marker[] }>("review");
  const overlays = usePanel<Overlays>("overlay");
  const [offset, setOffset] = useState(false);
  const [focus, setFocus] = useState("");
  if (!review?.cards.length || !overlays) return <p class="gt-page gt-empty">This study has no stained markers.</p>;
  const { cards } = review;
  const doubtful = cards.filter(({ cuts }) => cuts.some((cut) => cut.doubt));
  const current = cards.find(({ name }) => name === focus) ?? doubtful[0] ?? cards[0];
  const order = overlays.names.map((_, index) => index).sort((a, b) => overlays.sides[a] - overlays.sides[b]);
  const ridges = (marker: number): Ridge[] =>
    order.map((index) => ({
      index,
      name: overlays.names[index],
      heights: row(bytes(overlays.samples), marker * order.length + index),
      colour: groupColour(overlays.sides[index], sides.length),
    }));
  const groups = (marker: number) =>
    sides
      .map((_, side) => ({
        heights: row(bytes(overlays.groups), marker * sides.length + side),
        colour: groupColour(side, sides.length),
      }))
      .reverse();
  const inOrder = <Item,>(items: Item[]) => (items.length ? order.map((index) => items[index]) : []);
  const sorted = (cuts: Cut[]) => cuts.map((cut) => ({ ...cut, places: inOrder(cut.places), texts: inOrder(cut.texts) }));
  return (
    <div class="gt-page gt-thresholds-tab">
      <Pane
        class="gt-review"
        picture="thresholds"
        title={
          <>
            Thresholds{" "}
            {doubtful.length > 0 && (
              <span class="gt-warning">
                <Icon name="warning" />
                {doubtful.length} to check
              </span>
            )}
          </>
        }
        tools={
          <>
            <Key names={sides} />
            <Tabs
              label="Curves"
              value={offset}
              options={[
                [false, "By group"],
                [true, "By sample"],
              ]}
              onChange={setOffset}
            />
          </>
        }
      >
        <Grid count={cards.length} least={[150, offset ? Math.min(260, 70 + 5 * order.length) : 116]}>
          {(width, height) =>
            cards.map((card, index) => (
              <Card
                key={card.name}
                name={card.name}
                cuts={sorted(card.cuts)}
                curves={offset ? ridges(index) : groups(index)}
                {...{ width, height, offset }}
                scale={overlays.scales[index]}
                current={card === current}
                onFocus={() => setFocus(card.name)}
              />
            ))
          }
        </Grid>
      </Pane>
      <Detail
        {...current}
        cuts={sorted(current.cuts)}
        scale={overlays.scales[cards.indexOf(current)]}
        ridges={ridges(cards.indexOf(current))}
        onTouch={() => setFocus(current.name)}
      />
    </div>
  );
}

function Detail({ onTouch, ...marker }: Marker & { ridges: Ridge[]; scale: Scale; onTouch(): void }) {
  const { name, label, cuts, parent } = marker;
  const { columns } = useSetup();
  const [by, setBy] = useState("");
  const scopes: [string, string][] = [
    ["", "all samples"],
    ["sample", "one sample"],
    ...columns.map((column): [string, string] => [column, `one ${column}`]),
  ];
  const doubt = cuts.find((cut) => cut.doubt)?.doubt;
  return (
    <Pane
      class="gt-one-marker"
      picture="marker"
      title={
        <>
          {label} {parent && <span>in {parent}</span>}
        </>
      }
      tools={
        <label>
          Set for <Select label="Set for" value={by} options={scopes} onChange={setBy} />
        </label>
      }
    >
      <div class="gt-detail-body" onPointerDownCapture={onTouch} onFocusIn={onTouch}>
        {doubt && (
          <p class="gt-warning">
            <Icon name="warning" />
            Check this threshold: {doubt}.
          </p>
        )}
        {by.toLowerCase() === "group" && (
          <p class="gt-warning">
            <Icon name="warning" />
            Thresholds that differ by group can fake a difference.
          </p>
        )}
        <Ridges {...marker} by={by} />
        <Tools key={name} {...marker} />
      </div>
    </Pane>
  );
}

function Ridges({ cuts, ridges, scale, differs_by, by }: Marker & { ridges: Ridge[]; scale: Scale; by: string }) {
  const { ask, drag } = useLink();
  const [frame, width, room] = useSize();
  const typedBy = by || differs_by;
  const valuesWidth = typedBy ? VALUE_WIDTH * cuts.length : 0;
  const height = Math.max(Math.min(room - 4, 60 * ridges.length + 60), 19 * ridges.length + 34);
  const inner = height - MARGIN.top - MARGIN.bottom;
  return (
    <div class="gt-ridges" ref={frame}>
      {scale && width > 0 && (
        <div>
          {ridges.map((ridge, at) => (
            <span
              key={ridge.name}
              class="gt-ridge-name"
              style={{ bottom: `${MARGIN.bottom + lift(at, ridges.length, inner) - 2}px` }}
            >
              <IconButton
                once
                icon="close"
                label={`Leave out ${ridge.name}`}
                onClick={() => ask("samples.include", { sample: ridge.name, included: false })}
              />
              <span title={ridge.name}>{ridge.name}</span>
            </span>
          ))}
          {typedBy &&
            ridges.map(({ name: sample }, at) => (
              <span
                key={`values ${sample}`}
                class="gt-ridge-values"
                style={{ bottom: `${MARGIN.bottom + lift(at, ridges.length, inner) - 2}px` }}
              >
                {cuts.map(({ marker, level, text, texts }) => (
                  <Field
                    class="gt-value"
                    label={`${marker} threshold value of ${sample}`}
                    value={texts[at] ?? text}
                    onEnter={(text) => ask("thresholds.type", { marker, text, level, by: typedBy, sample })}
                  />
                ))}
              </span>
            ))}
          <Histogram curves={ridges} scale={scale} width={width - NAMES_WIDTH - valuesWidth - 6} height={height} offset>
            {(length, reach) =>
              cuts.map(({ marker, level, text, texts, place, places, estimated }) =>
                by ? (
                  ridges.map(({ name: sample }, at) => (
                    <g key={`${marker} ${sample}`} transform={`translate(0,${-lift(at, ridges.length, reach)})`}>
                      <Handle
                        label={`${marker} threshold of ${sample}`}
                        text={texts[at] ?? text}
                        place={places[at] ?? place}
                        length={length}
                        reach={reach / (ridges.length + 0.8) - 2}
                        onMove={(place, done) => drag("thresholds.move", { marker, place, level, by, sample }, done)}
                      />
                    </g>
                  ))
                ) : (
                  <g key={marker}>
                    <SampleCuts places={places} width={length} height={reach} offset />
                    <Handle
                      label={`${marker} threshold of all samples`}
                      {...{ text, place, length, reach }}
                      dashed={estimated}
                      onMove={(place, done) => drag("thresholds.move", { marker, place, level }, done)}
                    />
                  </g>
                ),
              )
            }
          </Histogram>
        </div>
      )}
    </div>
  );
}

function Tools({ name, label, cuts }: Marker) {
  const { ask } = useLink();
  const { groups, samples, roles } = useSetup();
  const [percentile, setPercentile] = useState("99.5");
  const [control, setControl] = useState("");
  const { marker } = cuts[0];
  const act =
    (action: string, args: object = {}) =>
    () =>
      ask(`thresholds.${action}`, { marker, ...args });
  return (
    <div class="gt-tools">
      <div>
        Percentile
        <input
          aria-label="Percentile"
          value={percentile}
          onInput={(event) => setPercentile(event.currentTarget.value)}
        />
        of
        <span data-tip="Choose an FMO, unstained or unstimulated control, or a group of them.">
          <Select
            label="Control tube"
            value={control}
            options={[["", "all samples"], ...new Set([...groups, ...samples])]}
            onChange={setControl}
          />
        </span>
        <button onClick={act("percentile", { text: percentile, control })}>Set</button>
      </div>
      <div>
        <button data-tip="One threshold for all samples, from the data alone." onClick={act("estimate")}>
          Estimate
        </button>
        {roles.batch && (
          <button data-tip="Estimate a threshold for each batch." onClick={act("estimate", { by: roles.batch })}>
            By batch
          </button>
        )}
        {cuts.length < 2 && marker === name && (
          <button data-tip="Add a second threshold, for the brightest cells." onClick={act("add_second")}>
            Add {label}hi
          </button>
        )}
        {cuts.map(
          (cut) =>
            cut.changed && (
              <button data-tip="Back to what the study had." onClick={act("reset", { marker: cut.marker })}>
                Reset{cuts.length > 1 && ` ${cut.label}`}
              </button>
            ),
        )}
      </div>
    </div>
  );
}
