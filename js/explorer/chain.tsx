/** The list of pre-gates, each inside the one before it. */
import { Field, IconButton, Pane, Percents } from "../controls";
import { useLink } from "../link";

export interface Step {
  key: number;
  name: string;
  label: string;
  drawn: boolean;
  percent: string[];
}
/** A clean-up step. One that is not in force has a `remark` in place of percentages. */
interface CleanUp {
  step: string;
  label: string;
  tip: string;
  percent: string[];
  remark: string;
  viewable: boolean;
  restorable: boolean;
}
/** The plot shows the cells that reach step `level`. A new gate goes above it, unless it is being `edited`. */
export interface ChainPanel {
  clean_up: CleanUp[];
  /** The clean-up step that is in view instead. */
  step: string | null;
  fixed: string[];
  steps: Step[];
  level: number;
  edited: number | null;
}

export function Chain({ clean_up, step, fixed, steps, level, edited }: ChainPanel) {
  const { ask } = useLink();
  const newAt = edited === null ? level : steps.length;
  const next = (
    <li key="new" class="gt-next" aria-current={edited === null && !step} onClick={() => step && ask("gates.edit", { key: null })}>
      <Field enterOnly label="Type a gate" placeholder="Draw or type a gate" value="" onEnter={(text) => ask("gates.write", { text })} />
    </li>
  );
  const rows = steps.map((step, index) => (
    <Row key={step.key} step={step} edited={step.key === edited} first={index === 0} last={index === steps.length - 1} />
  ));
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
        <li class="gt-hint">All events</li>
        {clean_up.map((row) => (
          <CleanUpRow key={row.step} {...row} current={row.step === step} />
        ))}
        {fixed.map((name, index) => (
          <li key={`fixed ${index}`} class="gt-hint">
            {name}
          </li>
        ))}
        {[...rows.slice(0, newAt), next, ...rows.slice(newAt)]}
      </ol>
      <footer>
        <button onClick={() => ask("show", { tab: "thresholds" })}>Next: check thresholds</button>
      </footer>
    </Pane>
  );
}

function CleanUpRow({ step, label, tip, percent, remark, viewable, restorable, current }: CleanUp & { current: boolean }) {
  const { ask } = useLink();
  return (
    <li class={`gt-clean-up ${remark ? "gt-off" : ""}`} aria-current={current}>
      <div>
        <button class="gt-quiet gt-gate-name" disabled={!viewable} data-tip={tip} onClick={() => ask("gates.look", { step })}>
          <span>{label}</span>
        </button>
        {remark ? <small title={remark}>{remark}</small> : <Percents texts={percent} />}
        {(restorable || !remark) && (
          <IconButton
            once
            icon={restorable ? "plus" : "close"}
            label={restorable ? `Put ${label} back` : `Remove ${label}`}
            onClick={() => ask("gates.clean", { step, wanted: restorable })}
          />
        )}
      </div>
    </li>
  );
}

function Row({ step, edited, first, last }: { step: Step; edited: boolean; first: boolean; last: boolean }) {
  const { ask } = useLink();
  const { key, name, label, drawn } = step;
  return (
    <li aria-current={edited}>
      <div>
        {edited ? (
          <Field
            label={drawn ? "Gate name" : "Gate text"}
            value={name}
            enterOnly={!drawn}
            onEnter={(text) => ask("gates.rewrite", { key, text })}
          />
        ) : (
          <button class="gt-quiet gt-gate-name" data-tip={`${label}\nClick to show or adjust it.`} onClick={() => ask("gates.edit", { key })}>
            <span>{label}</span>
          </button>
        )}
        <IconButton once icon="close" label={`Remove ${name}`} onClick={() => ask("gates.remove", { key })} />
      </div>
      <div>
        <Percents texts={step.percent} />
        {edited && (
          <span class="gt-order">
            <IconButton once icon="up" label="Move up" disabled={first} onClick={() => ask("gates.shift", { key, by: -1 })} />
            <IconButton once icon="down" label="Move down" disabled={last} onClick={() => ask("gates.shift", { key, by: 1 })} />
            <IconButton once icon="plus" label="Insert a gate above" onClick={() => ask("gates.insert", { key })} />
          </span>
        )}
      </div>
    </li>
  );
}
