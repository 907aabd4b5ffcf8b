/** The tabs, the comparison, and what keeps the work: undo, code, files and export. */
import { useState } from "preact/hooks";
import { groupColour } from "../colour";
import { IconButton, Menu, Select, Tabs } from "../controls";
import { ExportMenu } from "../export";
import { counted } from "../format";
import { useLink } from "../link";
import { useSetup, useShown } from "./types";

const DEPTHS = [1, 2, 3, 4, 5, 6];
const MAX_FILE_BYTES = 8_000_000;

export function Bar({ tabs }: { tabs: [string, string][] }) {
  const shown = useShown();
  const { ask } = useLink();
  const setup = useSetup();
  const compare = (first: string | null, second: string | null) => ask("compare", { case: first, control: second });
  const swap = () => compare(setup.control, setup.case);
  return (
    <>
      <div class="gt-bar">
        <Tabs class="gt-tabs" label="Steps" value={setup.tab} options={tabs} onChange={(tab) => ask("show", { tab })} />
        <IconButton icon="undo" label="Undo" disabled={!setup.can_undo} onClick={() => ask("undo")} />
        <IconButton icon="redo" label="Redo" disabled={!setup.can_redo} onClick={() => ask("redo")} />
        <AnalysisMenu />
        <ExportMenu gates={setup.gates} />
      </div>
      <div class="gt-bar gt-comparison">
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
        <button
          class="gt-quiet gt-within"
          data-tip="The cells that are compared. Click to change the pre-gates."
          onClick={() => ask("show", { tab: "gates" })}
        >
          <span>{["All events", ...setup.pre_gates].map(shown).join(" › ")}</span>
        </button>
        {setup.left_out.length > 0 && (
          <button class="gt-quiet" data-tip={setup.left_out.join("\n")} onClick={() => ask("show", { tab: "samples" })}>
            {counted(setup.left_out.length, "sample")} left out
          </button>
        )}
      </div>
    </>
  );
}

function MarkersMenu() {
  const { markers, searched } = useSetup();
  const { ask } = useLink();
  const [draft, setDraft] = useState<string[] | null>(null);
  const chosen = draft ?? searched;
  async function choose(names: string[]) {
    setDraft(names);
    if (!names.length) return; // on the way to another choice
    await ask("markers", { markers: names });
    setDraft((latest) => (latest === names ? null : latest));
  }
  return (
    <Menu label={`${searched.length} of ${counted(markers.length, "marker")}`}>
      {() => (
        <div class="gt-markers">
          <p class="gt-hint">Untick any that a live sort cannot use.</p>
          <div>
            {markers.map((marker) => (
              <label>
                <input
                  type="checkbox"
                  checked={chosen.includes(marker)}
                  onChange={() => choose(markers.filter((other) => chosen.includes(other) !== (other === marker)))}
                />
                {marker}
              </label>
            ))}
          </div>
          <button onClick={() => choose(markers)}>All</button> <button onClick={() => choose([])}>None</button>{" "}
          <button onClick={() => (setDraft(null), ask("markers", { markers: null }))}>Default</button>
        </div>
      )}
    </Menu>
  );
}

function AnalysisMenu() {
  const { ask } = useLink();
  async function open(file?: File) {
    // One byte past the limit is enough for the kernel to refuse a file.
    if (file) ask("open", { name: file.name, text: await file.slice(0, MAX_FILE_BYTES + 1).text() });
  }
  return (
    <Menu right label="Analysis">
      {(close) => (
        <div class="gt-analysis">
          <button class="gt-item" onClick={() => (close(), ask("save"))}>
            <span>Save the analysis</span>
            <small>.json</small>
          </button>
          <label class="gt-item">
            <span>Open a saved analysis…</span>
            <input type="file" accept=".json" onChange={(event) => (open(event.currentTarget.files?.[0]), close())} />
          </label>
          <Code />
        </div>
      )}
    </Menu>
  );
}

function Code() {
  const { ask } = useLink();
  const [code, setCode] = useState<string>();
  if (code)
    return <textarea readonly aria-label="Python code" wrap="off" value={code} ref={(area) => area?.select()} />;
  return (
    <button class="gt-item" onClick={() => ask<string>("code").then(setCode)}>
      <span>Show as Python code</span>
    </button>
  );
}
