/** Small inputs that every app uses. */
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { groupColour } from "./colour";
import { percent } from "./format";
import { useTrait } from "./link";

const ICONS = {
  undo: "M5 3 2 6l3 3M2 6h7.5a4 4 0 0 1 0 8H7",
  redo: "m11 3 3 3-3 3m3-3H6.5a4 4 0 0 0 0 8H9",
  swap: "M2 5h11l-3-3m4 9H3l3 3",
  down: "m4 6 4 4 4-4",
  fit: "M2 6V2h4m4 0h4v4m0 4v4h-4m-4 0H2v-4",
  plus: "M3 8h10M8 3v10",
  minus: "M3 8h10",
  close: "m4 4 8 8m0-8-8 8",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3m0 1.8v.2",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="gt-icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: keyof typeof ICONS; label: string; disabled?: boolean; onClick(): void }) {
  return (
    <button
      class="gt-quiet"
      aria-label={props.label}
      data-tip={props.label}
      disabled={props.disabled}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

/** Text that is sent on Enter or on leaving the field. Afterwards it shows the kernel's value again. */
export function Field(props: {
  value: string;
  label: string;
  placeholder?: string;
  size?: number;
  class?: string;
  onEnter(text: string): Promise<unknown> | void;
}) {
  const [draft, setDraft] = useState<string | null>(null);
  const sent = useRef<string | null>(null);
  async function send(text: string) {
    if (text === sent.current) return;
    sent.current = text;
    if (text !== props.value) await props.onEnter(text);
    sent.current = null;
    setDraft((latest) => (latest === text ? null : latest));
  }
  return (
    <input
      class={props.class}
      aria-label={props.label}
      placeholder={props.placeholder}
      style={props.size ? { width: `${props.size + 2.5}ch` } : undefined}
      spellcheck={false}
      value={draft ?? props.value}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onBlur={(event) => send(event.currentTarget.value)}
      onKeyDown={(event) => {
        if (event.key === "Enter") send(event.currentTarget.value);
        if (event.key === "Escape") setDraft(null);
      }}
    />
  );
}

type Option<Value> = Value | [value: Value, text: string];
const pairs = <Value,>(options: Option<Value>[]) =>
  options.map((option) => (Array.isArray(option) ? option : ([option, String(option)] as [Value, string])));
interface Choice<Value> {
  value: Value;
  options: Option<Value>[];
  label: string;
  onChange(value: Value): void;
}

export function Select<Value>({ value, options, label, onChange }: Choice<Value>) {
  useTrait("error"); // a choice that is refused must spring back
  const all = pairs(options);
  const chosen = all.findIndex(([option]) => option === value);
  return (
    <select aria-label={label} value={chosen} onChange={(event) => onChange(all[+event.currentTarget.value][0])}>
      {chosen < 0 && (
        <option value={-1} disabled>
          Choose…
        </option>
      )}
      {all.map(([, text], index) => (
        <option value={index}>{text}</option>
      ))}
    </select>
  );
}

export function Tabs<Value>({ value, options, label, onChange, ...rest }: Choice<Value> & { class?: string }) {
  return (
    <div class={rest.class ?? "gt-segments"} role="tablist" aria-label={label}>
      {pairs(options).map(([option, text]) => (
        <button role="tab" aria-selected={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </div>
  );
}

/** A button with a panel that drops from it. */
export function Menu(props: {
  label: ComponentChildren;
  class?: string;
  right?: boolean;
  children: (close: () => void) => ComponentChildren;
}) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!open) return;
    const away = (event: Event) => event.composedPath().includes(root.current!) || setOpen(false);
    document.addEventListener("click", away, true);
    return () => document.removeEventListener("click", away, true);
  }, [open]);
  const close = () => (setOpen(false), root.current!.querySelector("button")!.focus());
  return (
    <div class="gt-menu" ref={root} onKeyDown={(event) => event.key === "Escape" && close()}>
      <button class={props.class} aria-expanded={open} onClick={() => setOpen(!open)}>
        {props.label}
        <Icon name="down" />
      </button>
      {open && <div class={`gt-drop ${props.right ? "gt-right" : ""}`}>{props.children(close)}</div>}
    </div>
  );
}

/** A titled part of a page. `tools` sit at the end of its heading. */
export function Pane(props: {
  title: ComponentChildren;
  tools?: ComponentChildren;
  class: string;
  children: ComponentChildren;
}) {
  return (
    <section class={`gt-pane ${props.class}`}>
      <header>
        <div class="gt-title">{props.title}</div>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

/** A word that a tooltip explains. */
export function Term({ tip, children }: { tip: string; children: ComponentChildren }) {
  return (
    <span class="gt-term" data-tip={tip} tabindex={0}>
      {children}
    </span>
  );
}

/** One percentage for each group, in the group's colour. */
export function Percents({ values, about }: { values: (number | null)[]; about?: boolean }) {
  return (
    <span class="gt-percents">
      {values.map((value, index) => (
        <span style={{ color: groupColour(index, values.length) }}>
          {about && "≈"}
          {percent(value)}
        </span>
      ))}
    </span>
  );
}

export function Key({ names }: { names: string[] }) {
  return (
    <span class="gt-key">
      {names.map((name, index) => (
        <span>
          <i style={{ background: groupColour(index, names.length) }} />
          {name}
        </span>
      ))}
    </span>
  );
}
