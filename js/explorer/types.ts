/** The parts of panels that several views share, as widgets/ makes them. All numbers come worded. */

/** A gate in a list. `pick` is sent back to select it, and `key` is the same for every order of its steps. */
export interface GateRow {
  key: string;
  pick: unknown;
  label: string;
  percent: string[];
  enrichment: string;
  entropy: string;
  p: string;
  significant: boolean;
  /** Set where the p is for a share of another parent than the percentages are. */
  p_tip?: string;
}

/** `places` and `texts` have one for each sample where the samples' thresholds differ. */
export interface Cut {
  marker: string;
  label: string;
  level: number;
  text: string;
  place: number;
  texts: string[];
  places: number[];
  percent: string[];
  estimated: boolean;
  doubt: string;
  changed?: boolean;
}
