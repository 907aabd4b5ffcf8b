/** The entry: draws the app that the widget names. */
import { type ComponentType, render } from "preact";
import { DecisionExplorer } from "./decision/app";
import { Explorer, DeltaPart, HistogramsPart, TreePart } from "./explorer/app";
import { Link, LinkContext, type Model } from "./link";
import { Shell } from "./shell";
import { SortExplorer } from "./sorting/app";
import "./style.css";
import "./explorer/style.css";
import "./decision/style.css";
import "./sorting/style.css";

const APPS: Record<string, ComponentType> = {
  explorer: Explorer,
  decision: DecisionExplorer,
  sort: SortExplorer,
  tree: TreePart,
  histograms: HistogramsPart,
  delta: DeltaPart,
};

export default {
  render({ model, el }: { model: Model; el: HTMLElement }) {
    const link = new Link(model);
    const App = APPS[model.get("app") as string];
    el.classList.add("gt-host");
    render(
      <LinkContext.Provider value={link}>
        <Shell>
          <App />
        </Shell>
      </LinkContext.Provider>,
      el,
    );
    return () => {
      render(null, el);
      link.close();
    };
  },
};
