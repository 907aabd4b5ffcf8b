/** The panels that several views share, as widgets/ makes them. */
import { usePanel } from "../link";

export type Route = string[];
export type Percent = (number | null)[];

export interface Setup {
  tab: string;
  groups: string[];
  case: string | null;
  control: string | null;
  sides: string[];
  depth: number;
  markers: string[];
  searched: string[];
  pre_gates: string[];
  samples: string[];
  left_out: string[];
  columns: string[];
  pruning: Record<string, number | null>;
  within: string | null;
  selected: Route[];
  tuned: boolean;
  can_undo: boolean;
  can_redo: boolean;
}

export interface Facts {
  route: Route;
  gate: string;
  enrichment: number | null;
  entropy: number | null;
  cells: number;
  percent: number[];
  p: number | null;
}

export interface Cut {
  marker: string;
  text: string;
  place: number;
  places: number[];
  percent: Percent;
  estimated: boolean;
  doubt: string;
  changed?: boolean;
}

export const useSetup = () => usePanel<Setup>("setup")!;

/** The same for every order of a gate's states. */
export const idOf = (route: Route) => JSON.stringify([...route].sort());
