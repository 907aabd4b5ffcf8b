/** The only file that talks to the kernel. */
import { createContext } from "preact";
import { useContext, useLayoutEffect, useReducer } from "preact/hooks";

type Listener = (...values: any[]) => void;
interface Signal {
  connect(listener: Listener): void;
  disconnect(listener: Listener): void;
}
export interface Model {
  get(name: string): unknown;
  set(name: string, value: unknown): void;
  save_changes(): void;
  on(event: string, listener: Listener): void;
  off(event: string, listener: Listener): void;
  widget_manager?: { kernel?: { statusChanged?: Signal } };
}
type Arguments = Record<string, unknown>;
interface Request {
  id: number;
  action: string;
  arguments: Arguments;
  quiet?: boolean;
}
export interface Answer<Reply = unknown> {
  reply?: Reply;
  refused?: boolean;
}

const ENDED = ["restarting", "autorestarting", "dead"];

export class Link {
  /** Whether the kernel that made the widget is gone. */
  lost = false;
  /** Where the user last acted, from the widget's corner. An answer's message is shown beside it. */
  attention: DOMRect | null = null;
  private asked: DOMRect | null = null;
  private waiting = new Map<number, { resolve(answer: Answer<any>): void; reply?: unknown }>();
  private held: [string, Arguments] | null = null;
  private watchers = new Set<() => void>();
  private status?: Signal;

  constructor(readonly model: Model) {
    model.on("change:answered", this.answered);
    model.on("msg:custom", this.replied);
    model.on("comm:close", this.lose);
    this.status = kernelStatus(model);
    this.status?.connect(this.statusChanged);
  }

  /** Make a request that must arrive. The promise gives its answer, once the views are up to date. */
  ask = <Reply = void>(action: string, args: Arguments = {}): Promise<Answer<Reply>> => {
    this.asked = this.attention;
    return this.send({ action, arguments: args });
  };

  /** Make a request that is no act of the user's, and so clears no message. */
  poll = (action: string) => this.send({ action, arguments: {}, quiet: true });

  /** Send a step of a drag. While the kernel is busy only the latest is kept, so no backlog can build. */
  drag = (action: string, args: Arguments, done: boolean): Promise<unknown> | undefined => {
    if (done || !this.open().length) return this.ask(action, { ...args, done });
    this.held = [action, { ...args, done }];
  };

  /** The requests that the kernel has yet to answer. */
  open(): Request[] {
    const answered = this.model.get("answered") as number;
    return (this.model.get("requests") as Request[]).filter((request) => request.id > answered);
  }

  /** Where the user made the last request. */
  lastAsked = () => this.asked;

  /** Hear when the kernel is lost. Returns what stops that. */
  watch(watcher: () => void): () => void {
    this.watchers.add(watcher);
    return () => void this.watchers.delete(watcher);
  }

  close() {
    this.model.off("change:answered", this.answered);
    this.model.off("msg:custom", this.replied);
    this.model.off("comm:close", this.lose);
    this.status?.disconnect(this.statusChanged);
  }

  private send<Reply>(request: Omit<Request, "id">): Promise<Answer<Reply>> {
    if (this.lost) return Promise.resolve({ refused: true });
    const open = this.open();
    const id = Math.max(this.model.get("answered") as number, ...open.map((request) => request.id)) + 1;
    this.held = null;
    return new Promise((resolve) => {
      this.waiting.set(id, { resolve });
      this.model.set("requests", [...open, { id, ...request }]);
      this.model.save_changes();
    });
  }

  private answered = () => {
    for (const [id, { resolve, reply }] of this.waiting) {
      if (id > (this.model.get("answered") as number)) continue;
      this.waiting.delete(id);
      // Not at once: some front ends set an answer's traits one by one.
      queueMicrotask(() => resolve({ reply, refused: this.model.get("spoken") === id && !!this.model.get("error") }));
    }
    // Nor this: a front end ignores changes that are made while it applies the kernel's.
    queueMicrotask(() => this.held && !this.open().length && this.ask(...this.held));
  };

  private replied = (message: { id: number; reply?: unknown; file?: string }, buffers: DataView[]) => {
    const asker = this.waiting.get(message.id);
    if (!asker) return; // another view of the same widget asked
    asker.reply = message.reply ?? message.file;
    if (message.file) save(message.file, bytes(buffers[0]));
  };

  private statusChanged = (_: unknown, status: string) => ENDED.includes(status) && this.lose();

  private lose = () => {
    this.lost = true;
    this.watchers.forEach((watcher) => watcher());
  };
}

/** Jupyter's front ends tell of their kernel. marimo throws when it is asked for a widget manager. */
function kernelStatus(model: Model): Signal | undefined {
  try {
    return model.widget_manager?.kernel?.statusChanged;
  } catch {
    return undefined;
  }
}

export const LinkContext = createContext<Link>(null!);
export const useLink = () => useContext(LinkContext);
const useRedraw = () => useReducer((count: number, _: void) => count + 1, 0)[1];

/** A trait's value. The component is drawn again when it changes. */
export function useTrait<Value>(name: string): Value {
  const { model } = useLink();
  const redraw = useRedraw();
  useLayoutEffect(() => {
    const listener = () => redraw();
    model.on(`change:${name}`, listener);
    return () => model.off(`change:${name}`, listener);
  }, [model, name]);
  return model.get(name) as Value;
}

/** A panel, or null while it is empty. */
export function usePanel<Panel extends object>(name: string): Panel | null {
  const panel = useTrait<Panel | undefined>(`${name}_panel`);
  return panel && Object.keys(panel).length ? panel : null;
}

export function useLost(): boolean {
  const link = useLink();
  const redraw = useRedraw();
  useLayoutEffect(() => link.watch(redraw), [link]);
  return link.lost;
}

export function bytes(view: DataView): Uint8Array<ArrayBuffer> {
  return new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength);
}

/** Hand a file to the browser. */
export function save(name: string, content: BlobPart) {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
