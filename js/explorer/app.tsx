/** The GatingTree explorer, and its views alone. */
import type { ComponentType } from "preact";
import { useLink, usePanel } from "../link";
import { Bar } from "./bar";
import { Delta } from "./delta";
import { GatesTab } from "./gates";
import { GatingTree, type TreePanel } from "./gating_tree";
import { Histograms } from "./histograms";
import { Lists, Settler, Status } from "./lists";
import { SamplesTab } from "./samples";
import { Selection } from "./selection";
import { StrategyTab } from "./strategy";
import { ThresholdsTab } from "./thresholds";
import type { Setup } from "./types";

const TABS: Record<string, [string, ComponentType]> = {
  samples: ["Samples", SamplesTab],
  gates: ["Pre-gates", GatesTab],
  thresholds: ["Thresholds", ThresholdsTab],
  tree: ["Tree", TreeTab],
  strategy: ["Strategy", StrategyTab],
};

export function Explorer() {
  const { ask } = useLink();
  const setup = usePanel<Setup>("setup");
  if (!setup) return <div class="gt-page" />;
  const Tab = TABS[setup.tab][1];
  function shortcut(event: KeyboardEvent) {
    const key = event.key.toLowerCase();
    const typing = (event.target as Element).matches("input:not([type=checkbox]), textarea");
    if (!(event.ctrlKey || event.metaKey) || !"zy".includes(key) || typing) return;
    event.preventDefault();
    ask(key === "y" || event.shiftKey ? "redo" : "undo");
  }
  return (
    <div class="gt-explorer" tabindex={-1} onKeyDown={shortcut}>
      <Bar tabs={Object.entries(TABS).map(([name, [title]]) => [name, title])} />
      <Tab />
    </div>
  );
}

function TreeTab() {
  const problem = usePanel<TreePanel>("tree")?.problem;
  if (problem) return <p class="gt-page gt-empty">{problem}</p>;
  return (
    <div class="gt-page gt-tree-tab">
      <GatingTree />
      <Histograms />
      <Lists />
      <Selection />
      <Delta />
      <Status />
      <Settler />
    </div>
  );
}

const alone = (View: ComponentType) => () => {
  const problem = usePanel<TreePanel>("tree")?.problem;
  return (
    <div class="gt-part">
      {problem ? <p class="gt-empty">{problem}</p> : <View />}
      <Settler />
    </div>
  );
};
export const [TreePart, HistogramsPart, DeltaPart] = [GatingTree, Histograms, Delta].map(alone);
