/** The line under the tree, and the asking for slow work. */
import { useEffect } from "preact/hooks";
import { Icon, Menu, Term } from "../controls";
import { useSetup } from "../editor";
import { useLink, usePanel, useTrait } from "../link";
import { HELP } from "./help";

export interface StatusPanel {
  /** The findings in sight are not those of the thresholds in sight. */
  stale: boolean;
  unsettled: boolean;
  searching: boolean;
  offered: boolean;
  caveats: string[];
  notes: string[];
}
const [PAUSE_MS, POLL_MS] = [400, 200];

/** Asks for the findings once the user has paused, until they come. Nothing else has to follow the requests. */
export function Settler() {
  const link = useLink();
  const panel = usePanel<StatusPanel>("list");
  const [requests, answered, spoken, error] = ["requests", "answered", "spoken", "error"].map(useTrait);
  useEffect(() => {
    const last = (requests as { quiet?: boolean }[]).at(-1);
    const failed = last?.quiet && error && spoken === answered;
    if (!panel?.unsettled || failed || link.open().length) return;
    const timer = setTimeout(() => link.poll("tree.settle"), panel.searching ? POLL_MS : PAUSE_MS);
    return () => clearTimeout(timer);
  }, [panel?.unsettled, requests, answered]);
  return null;
}

export function Status() {
  const { ask } = useLink();
  const { tuned } = useSetup();
  const panel = usePanel<StatusPanel>("list");
  if (!panel) return null;
  const [[caveat], notes] = [panel.caveats, [...panel.caveats, ...panel.notes]];
  return (
    <footer class="gt-status">
      {tuned && (
        <span class="gt-warning gt-exploratory">
          <Icon name="warning" />
          <Term tip={HELP.exploratory}>Tuned with the groups in view: p-values are exploratory</Term>
        </span>
      )}
      {panel.offered && <button onClick={() => ask("tree.settle", { asked: true })}>Compute adjusted p</button>}
      <span class={`gt-note ${caveat ? "gt-warning" : ""}`} data-tip={notes[0]}>
        {caveat && <Icon name="warning" />}
        <span>{notes[0]}</span>
      </span>
      <Menu right class="gt-quiet" label={panel.caveats.length > 1 ? `${panel.caveats.length} cautions` : "Notes"}>
        {() => (
          <div class="gt-notes">
            {notes.map((note, index) => (
              <p class={index < panel.caveats.length ? "gt-warning" : ""}>{note}</p>
            ))}
          </div>
        )}
      </Menu>
    </footer>
  );
}
