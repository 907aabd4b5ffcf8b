/** The method's terms in plain words. */
import { count, fixed, pValue, percent, signed } from "../format";
import type { Facts, Setup } from "./types";

export const ALPHA = 0.05;
export const HELP = {
  enrichment:
    "Enrichment compares the gate's mean percentage in the two groups, as a log₂ ratio. 1 is twice as much in the case group, 2 is four times, and below 0 is less.",
  entropy:
    "Entropy says how well the gate sorts the samples into their groups. At 0 it separates them cleanly. Near 1 the groups overlap, and the gate tells you little.",
  p: "Adjusted p is the chance that a search of this many gates would find one this strong if the groups did not differ. It allows for the whole search, so below 0.05 counts as significant.",
  delta:
    "ΔE is how much the enrichment rises when a marker state is added to a gate. Each box covers all the steps of the tree that add that state. The steps share cells, so the boxes describe and do not test.",
  percent: "The mean, over the compared samples, of the gate's percentage of the pre-gated cells.",
  exploratory:
    "You have set thresholds or pre-gates, or left samples out, with the groups in view. The p-values cannot allow for that, so treat them as leads, and confirm them on new samples with the gates fixed.",
  variants: "Strong gates that hold mostly the same cells as this one, and so are not listed apart.",
};

function fold(enrichment: number | null): string {
  const ratio = 2 ** Math.abs(enrichment ?? 0);
  return `${ratio < 10 ? ratio.toFixed(1) : count(Math.round(ratio))}× ${(enrichment ?? 0) < 0 ? "lower" : "higher"}`;
}

export function describe(facts: Facts, { sides, tuned }: Setup): string {
  return [
    signed(facts.gate),
    sides.map((side, index) => `${side} ${percent(facts.percent[index])}`).join(", ") + `, ${count(facts.cells)} cells`,
    `Enrichment ${fixed(facts.enrichment)}: ${fold(facts.enrichment)} in ${sides[0]}`,
    `Entropy ${fixed(facts.entropy)}${facts.entropy === 0 ? ": the groups separate cleanly" : ""}`,
    ...(facts.p === null
      ? []
      : [`Adjusted p ${pValue(facts.p)}${facts.p >= ALPHA ? ": could be chance" : tuned ? ", exploratory" : ""}`]),
  ].join("\n");
}
