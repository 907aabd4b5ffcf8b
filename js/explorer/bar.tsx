/** What is compared: the groups, the design, the depth, the markers and the cells. */
import { useState } from "preact/hooks";
import { groupColour } from "../colour";
import { IconButton, Menu, Select, Term } from "../controls";
import { useSetup } from "../editor";
import { useLink } from "../link";

const DEPTHS = [1, 2, 3, 4, 5, 6];
const ROLES = [
  ["donor", "Donor", "The individual that a sample came from. Its samples are not independent."],
  ["pair", "Matched pair", "What matches samples of different individuals, such as a case and its control."],
  ["batch", "Batch", "The samples that were stained or run together. Groups are compared inside each."],
  ["time", "Time or tissue", "What tells one donor's samples apart."],
];

export function Comparison() {
  const { ask } = useLink();
  const setup = useSetup();
  const compare = (first: string | null, second: string | null) => ask("compare", { case: first, control: second });
  const swap = () => compare(setup.control, setup.case);
  return (
    <>
      <label>
        <i style={{ background: groupColour(0) }} />
        Case
        <Select
          label="Case"
          value={setup.case}
          options={setup.groups}
          onChange={(group) => (group === setup.control ? swap() : compare(group, setup.control))}
        />
      </label>
      <IconButton icon="swap" label="Swap case and control" onClick={swap} />
      <label>
        <i style={{ background: groupColour(1) }} />
        Control
        <Select
          label="Control"
          value={setup.control}
          options={setup.groups}
          onChange={(group) => (group === setup.case ? swap() : compare(setup.case, group))}
        />
      </label>
      <DesignMenu />
      <label data-tip="The most markers in one gate.">
        Depth
        <Select
          label="Depth"
          value={setup.depth}
          options={[...new Set([...DEPTHS, setup.depth])]}
          onChange={(depth) => ask("depth", { depth })}
        />
      </label>
      <MarkersMenu />
      <CellsInUse />
    </>
  );
}

export function CellsInUse() {
  const { ask } = useLink();
  const setup = useSetup();
  return (
    <>
      <button
        class="gt-quiet gt-within"
        data-tip={`${["All events", ...setup.pre_gates].join(" › ")}\nClick to change the pre-gates.`}
        onClick={() => ask("show", { tab: "gates" })}
      >
        <span>{setup.pre_gates.join(" › ") || "All events"}</span>
      </button>
      {setup.left_out.length > 0 && (
        <button class="gt-quiet" data-tip={setup.left_out.join("\n")} onClick={() => ask("show", { tab: "samples" })}>
          {setup.left_out_text}
        </button>
      )}
    </>
  );
}

function DesignMenu() {
  const { ask } = useLink();
  const { roles, ignored, within, columns } = useSetup();
  const choices = (chosen: string | null): [string | null, string][] => [
    [null, "nothing"],
    ...[...new Set([...columns, chosen ?? "auto"])]
      .filter((name) => name !== "group" && name !== "auto")
      .map((name): [string, string] => [name, name]),
  ];
  const others = columns.filter((name) => name !== "group" && !Object.values(roles).includes(name));
  return (
    <Menu label="Design">
      {() => (
        <div class="gt-form">
          <p class="gt-hint">The sample sheet's column for each role.</p>
          {ROLES.map(([role, label, tip]) => (
            <label>
              <Term tip={tip}>{label}</Term>
              <Select
                label={label}
                value={roles[role]}
                options={choices(roles[role])}
                onChange={(column) => ask("role", { role, column })}
              />
            </label>
          ))}
          {others.length > 0 && (
            <div class="gt-ignored">
              <Term tip="Columns that only describe the samples, and say nothing about the design.">Ignore</Term>
              {others.map((column) => (
                <label>
                  <input
                    type="checkbox"
                    checked={ignored.includes(column)}
                    onChange={() => ask("ignore", { column, ignored: !ignored.includes(column) })}
                  />
                  {column}
                </label>
              ))}
            </div>
          )}
          <label>
            <Term tip="The test compares samples only with those that share this column.">Pair or block samples by</Term>
            <Select<string | null>
              label="Pair or block samples by"
              value={within}
              options={[["auto", "their roles"], ...choices(within)]}
              onChange={(within) => ask("within", { within })}
            />
          </label>
        </div>
      )}
    </Menu>
  );
}

function MarkersMenu() {
  const { markers, searched } = useSetup();
  const { ask } = useLink();
  const [draft, setDraft] = useState<string[] | null>(null);
  const [names, chosen] = [markers.map(([name]) => name), draft ?? searched];
  async function choose(names: string[]) {
    setDraft(names);
    if (!names.length) return; // on the way to another choice
    await ask("markers", { markers: names });
    setDraft((latest) => (latest === names ? null : latest));
  }
  return (
    <Menu label={`${searched.length} of ${markers.length} markers`}>
      {() => (
        <div class="gt-markers">
          <p class="gt-hint">Untick any that a live sort cannot use.</p>
          <div>
            {markers.map(([name, label]) => (
              <label>
                <input
                  type="checkbox"
                  checked={chosen.includes(name)}
                  onChange={() => choose(names.filter((other) => chosen.includes(other) !== (other === name)))}
                />
                {label}
              </label>
            ))}
          </div>
          <button onClick={() => choose(names)}>All</button> <button onClick={() => choose([])}>None</button>{" "}
          <button onClick={() => (setDraft(null), ask("markers", { markers: null }))}>Default</button>
        </div>
      )}
    </Menu>
  );
}
