/** The explorer of a search for decision trees. */
import type { ComponentType } from "preact";
import { Icon, Pane, Select, Tabs } from "../controls";
import { ExportMenu } from "../export";
import { useLink, usePanel } from "../link";
import { CardTree } from "./cards";
import { Detail } from "./detail";
import { GoodTrees } from "./good";
import { Picture } from "./picture";
import type { Search } from "./types";

const TABS: Record<string, [string, ComponentType<Search>]> = {
  tree: ["Tree", TreeTab],
  markers: ["Markers", MarkersTab],
  conditions: ["Conditions", ConditionsTab],
};

export function DecisionExplorer() {
  const { ask } = useLink();
  const search = usePanel<Search>("search");
  if (!search) return null;
  const Tab = TABS[search.tab][1];
  return (
    <div class="gt-decision">
      <div class="gt-bar">
        <Tabs
          class="gt-tabs"
          label="View"
          value={search.tab}
          options={Object.entries(TABS).map(([name, [title]]): [string, string] => [name, title])}
          onChange={(tab) => ask("show", { tab })}
        />
        <label>
          Predict
          <Select label="Target" value={search.target} options={search.targets} onChange={(target) => ask("target", { target })} />
        </label>
        {search.producers && search.tab === "tree" && (
          <Tabs
            label="Cells to learn from"
            value={search.population}
            options={[["all", "All cells"], ["producers", "Producers only"]] as [string, string][]}
            onChange={(population) => ask("tree", { population, place: 0 })}
          />
        )}
        <ExportMenu gates={search.exported} />
      </div>
      <Tab {...search} />
      {search.notes.map((note) => (
        <p class="gt-warning gt-remark">
          <Icon name="warning" />
          {note}
        </p>
      ))}
    </div>
  );
}

function TreeTab(search: Search) {
  return (
    <div class="gt-decision-tree">
      <CardTree {...search} />
      <GoodTrees {...search} />
      <Detail {...search} />
    </div>
  );
}

function MarkersTab() {
  const panel = usePanel<Record<string, string>>("markers");
  if (!panel) return null;
  return (
    <div class="gt-pictures">
      <Picture svg={panel.percent} label="Percentage positive for each marker" />
      <Picture svg={panel.coexpression} label="Co-expression matrix with single producers" />
      <Picture svg={panel.replicates} label="Each marker's density in each sample" />
    </div>
  );
}

function ConditionsTab({ columns, column, target }: Search) {
  const { ask } = useLink();
  const trees = usePanel<{ trees: [string, string][] }>("conditions")?.trees;
  const choice = <Select<string | null> label="Conditions" value={column} options={columns} onChange={(column) => ask("compare", { column })} />;
  return (
    <Pane class="gt-conditions" title={`The best tree for ${target} in each condition`} tools={columns.length > 0 && <label>By {choice}</label>}>
      {trees ? (
        <div class="gt-pictures">
          {trees.map(([name, svg]) => (
            <Picture svg={svg} label={`The tree for ${name}`} />
          ))}
        </div>
      ) : (
        <p class="gt-empty">
          {columns.length ? "Choose a column of the sample sheet." : "The sample sheet has no column that sorts these samples into conditions."}
        </p>
      )}
    </Pane>
  );
}
