/** The explorer of a search for decision trees. */
import type { ComponentType } from "preact";
import { Icon, Pane, Select, Tabs } from "../controls";
import { Editor, type TabList, useSetup } from "../editor";
import { CellsInUse } from "../explorer/bar";
import { GatesTab } from "../explorer/gates";
import { SamplesTab } from "../explorer/samples";
import { ThresholdsTab } from "../explorer/thresholds";
import { useLink, usePanel } from "../link";
import { CardTree } from "./cards";
import { Detail } from "./detail";
import { GoodTrees } from "./good";
import { Picture } from "./picture";
import type { Cards, Search } from "./types";

/** A tab that needs a search: with its notes, or else with the reason why there is none. */
const searched = (View: ComponentType<Search>) => () => {
  const search = usePanel<Search>("search");
  if (!search || search.problem) return <p class="gt-page gt-empty">{search?.problem}</p>;
  return (
    <>
      <View {...search} />
      {search.notes.map((note) => (
        <p class="gt-warning gt-remark">
          <Icon name="warning" />
          {note}
        </p>
      ))}
    </>
  );
};

const TABS: TabList = {
  samples: ["Samples", SamplesTab],
  gates: ["Pre-gates", GatesTab],
  thresholds: ["Thresholds", ThresholdsTab],
  tree: ["Tree", searched(TreeTab)],
  markers: ["Markers", searched(MarkersTab)],
  conditions: ["Conditions", searched(ConditionsTab)],
};
const POPULATIONS: [string, string][] = [
  ["all", "All cells"],
  ["producers", "Producers only"],
];
const FIGURES = [
  ["percent", "Percentage positive"],
  ["coexpression", "Co-expression"],
  ["replicates", "Replicates"],
];

export function DecisionExplorer() {
  return (
    <Editor class="gt-decision" tabs={TABS}>
      <Question />
    </Editor>
  );
}

function Question() {
  const { ask } = useLink();
  const { tab } = useSetup();
  const search = usePanel<Search>("search");
  if (!search) return null;
  return (
    <>
      <label>
        Predict
        <Select label="Target" value={search.target} options={search.targets} onChange={(target) => ask("target", { target })} />
      </label>
      {search.producers && tab === "tree" && (
        <Tabs
          label="Cells to learn from"
          value={search.population}
          options={POPULATIONS}
          onChange={(population) => ask("tree", { population, place: 0 })}
        />
      )}
      {search.columns.length > 0 && tab === "conditions" && (
        <label>
          in each
          <Select<string | null>
            label="Conditions"
            value={search.column}
            options={search.columns}
            onChange={(column) => ask("compare", { column })}
          />
        </label>
      )}
      <CellsInUse />
    </>
  );
}

function TreeTab(search: Search) {
  const panel = usePanel<Cards>("cards");
  return (
    <div class="gt-decision-tree">
      {panel && <CardTree panel={panel} layout={panel.summary} />}
      <GoodTrees {...search} />
      <Detail {...search} />
    </div>
  );
}

function MarkersTab() {
  const panel = usePanel<Record<string, string>>("markers");
  if (!panel) return null;
  return (
    <div class="gt-figures">
      {FIGURES.map(([name, title]) => (
        <Pane class="" title="" picture={title.toLowerCase()}>
          <div class="gt-pictures">
            <Picture svg={panel[name]} label={title} />
          </div>
        </Pane>
      ))}
    </div>
  );
}

function ConditionsTab({ columns }: Search) {
  const trees = usePanel<{ trees: (Cards & { problem?: string })[] }>("conditions")?.trees;
  const choose = columns.length
    ? "Choose a column of the sample sheet."
    : "The sample sheet has no column that sorts these samples into conditions.";
  return (
    <div class="gt-conditions">
      {!trees && <p class="gt-empty">{choose}</p>}
      {trees?.map((tree) =>
        tree.problem ? (
          <p class="gt-empty">
            {tree.condition}: {tree.problem}
          </p>
        ) : (
          <CardTree key={tree.condition} panel={tree} layout={tree.summary} />
        ),
      )}
    </div>
  );
}
