/** The method's terms in plain words. */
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
};
