/** A threshold line that is moved with the pointer or the arrow keys. */
import { useRef } from "preact/hooks";
import { clamp, follow, useAhead } from "./hooks";

export type Move = (place: number, done: boolean) => Promise<unknown> | void;
const KEY_STEPS: Record<string, number> = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 };

/** It crosses an axis of `length` pixels at `place`, and reaches up from it (or right, if `vertical`) by `reach`. */
export function Handle(props: {
  label: string;
  text: string;
  place: number;
  length: number;
  reach: number;
  vertical?: boolean;
  dashed?: boolean;
  onMove: Move;
}) {
  const { length, reach, vertical } = props;
  const [place, move, active] = useAhead(props.place, props.onMove);
  const keyed = useRef<number | null>(null);
  function release() {
    if (keyed.current !== null) move(keyed.current, true);
    keyed.current = null;
  }
  return (
    <g
      class={`gt-handle ${active ? "gt-active" : ""} ${vertical ? "gt-across" : ""}`}
      transform={vertical ? `translate(0,${-place * length}) rotate(90)` : `translate(${place * length},0)`}
      role="slider"
      tabindex={0}
      aria-label={props.label}
      aria-valuetext={props.text}
      aria-valuenow={Math.round(100 * place)}
      onPointerDown={(event) =>
        follow(event, (dx, dy, done) => move(clamp(place + (vertical ? -dy : dx) / length), done))
      }
      onKeyDown={(event) => {
        if (!(event.key in KEY_STEPS)) return;
        event.preventDefault();
        keyed.current = clamp((keyed.current ?? place) + KEY_STEPS[event.key] * (event.shiftKey ? 0.05 : 0.005));
        move(keyed.current, false);
      }}
      onKeyUp={release}
      onBlur={release}
    >
      <rect class="gt-grip" x={-7} y={-reach} width={14} height={reach} />
      <path d={`M0,0V${-reach}`} stroke-dasharray={props.dashed ? "3 2.5" : undefined} />
      <rect class="gt-knob" x={-3} y={-reach - 1} width={6} height={Math.min(11, reach / 2)} rx={2} />
    </g>
  );
}
