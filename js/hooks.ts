import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A ref for an element, and that element's width and height. */
export function useSize<Box extends HTMLElement = HTMLDivElement>(): [RefObject<Box | null>, number, number] {
  const ref = useRef<Box>(null);
  const [[width, height], setSize] = useState([0, 0]);
  useLayoutEffect(() => {
    const element = ref.current!;
    const measure = () => element.clientWidth && setSize([element.clientWidth, element.clientHeight]);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return [ref, width, height];
}

/** An element's box, from the corner of its widget. */
export function boxOf(element: Element): DOMRect {
  const [box, frame] = [element, element.closest(".gt")!].map((each) => each.getBoundingClientRect());
  return new DOMRect(box.left - frame.left, box.top - frame.top, box.width, box.height);
}

/** For a click that changes what lies under the pointer, where a double click's second would hit something else. */
export const isRepeat = (event: Event) => event instanceof MouseEvent && event.detail > 1;

export const clamp = (value: number) => Math.min(1, Math.max(0, value));

/** Follow a pressed pointer by its distance from the press. A press that never moves is not a drag. */
export function follow(start: PointerEvent, moved: (dx: number, dy: number, done: boolean) => void) {
  if (start.button) return;
  const [target, listening] = [start.currentTarget as Element, new AbortController()];
  let last: [number, number] | null = null;
  start.stopPropagation();
  target.setPointerCapture(start.pointerId);
  // On the window, which outlives a target that is redrawn in the middle of the drag.
  const on = (name: "pointermove" | "pointerup" | "pointercancel", listener: (event: PointerEvent) => void) =>
    window.addEventListener(name, listener, { signal: listening.signal, capture: true });
  const finish = () => (listening.abort(), last && moved(...last, true));
  on("pointermove", (event) => {
    const distance: [number, number] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (last || distance.some(Boolean)) moved(...(last = distance), false);
  });
  on("pointerup", finish);
  on("pointercancel", finish);
}

/** What a drag shows at once, until the kernel has answered its last step. */
export function useAhead<Value>(known: Value, send: (value: Value, done: boolean) => Promise<unknown> | void) {
  const [ahead, setAhead] = useState<{ value: Value } | null>(null);
  function move(value: Value, done: boolean) {
    const step = { value };
    setAhead(step);
    const answer = send(value, done);
    if (done) Promise.resolve(answer).then(() => setAhead((latest) => (latest === step ? null : latest)));
  }
  return [ahead ? ahead.value : known, move, ahead !== null] as const;
}

/** Props that make a drawn mark work like a button, for the pointer and the keyboard. */
export function pressable(press: (add: boolean) => void) {
  const adding = (event: MouseEvent | KeyboardEvent) => event.shiftKey || event.ctrlKey || event.metaKey;
  return {
    tabindex: 0,
    onClick: (event: MouseEvent) => (event.stopPropagation(), isRepeat(event) || press(adding(event))),
    // Shift would select text, and in a notebook a run of cells.
    onMouseDown: (event: MouseEvent) => event.shiftKey && (event.preventDefault(), event.stopPropagation()),
    onKeyDown(event: KeyboardEvent) {
      const own = event.currentTarget as Element;
      const next = { ArrowDown: own.nextElementSibling, ArrowUp: own.previousElementSibling }[event.key];
      if (event.key === "Enter" || event.key === " ") press(adding(event));
      else if (next !== undefined) (next as HTMLElement | null)?.focus();
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  };
}
