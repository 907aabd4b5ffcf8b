/** Numbers as the views print them. A missing one is a dash. */
type Maybe = number | null | undefined;
const MISSING = "–";

export const count = new Intl.NumberFormat("en-US").format;
export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const fixed = (value: Maybe, digits = 2) => (value == null ? MISSING : value.toFixed(digits).replace("-", "−"));

export function percent(value: Maybe): string {
  if (value == null) return MISSING;
  if (value > 0 && value < 0.001) return "<0.001%";
  if (value >= 99.95 && value < 100) return ">99.9%";
  return `${value === 0 || value === 100 ? value : value >= 0.995 ? value.toFixed(1) : value.toPrecision(2)}%`;
}

/** Three figures near 0.05, so that rounding never carries a value across it. */
export function pValue(value: Maybe): string {
  if (value == null) return MISSING;
  return value >= 0.995 ? "1" : value > 0.049 && value < 0.05 ? "0.049" : value.toPrecision(2);
}

/** A hyphen is too easily missed at the end of a marker's name. */
export const signed = (gate: string) => gate.replace(/-(?= |$)/g, "−");
